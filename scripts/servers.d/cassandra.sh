# shellcheck shell=bash disable=SC2034,SC2154 # scripts/servers sets and reads the shared variables
# Apache Cassandra: one node, with no JMX port. Its version is in cassandra.pom.xml.
# The files extra.yaml and extra.options in its folder override its settings and its JVM's.

: "${SLUICE_TEST_CASSANDRA_PORT:=17042}" "${SLUICE_TEST_CASSANDRA_STORAGE_PORT:=17043}"
cassandra_ports=(SLUICE_TEST_CASSANDRA_PORT SLUICE_TEST_CASSANDRA_STORAGE_PORT)

cassandra_install() { jvm_install; }

cassandra_configure() {
	cat >cassandra.yaml <<CONF
cluster_name: sluice-test
partitioner: org.apache.cassandra.dht.Murmur3Partitioner
endpoint_snitch: SimpleSnitch
num_tokens: 1
initial_token: "0"
listen_address: 127.0.0.1
rpc_address: 127.0.0.1
storage_port: $SLUICE_TEST_CASSANDRA_STORAGE_PORT
native_transport_port: $SLUICE_TEST_CASSANDRA_PORT
seed_provider:
  - class_name: org.apache.cassandra.locator.SimpleSeedProvider
    parameters:
      - seeds: "127.0.0.1:$SLUICE_TEST_CASSANDRA_STORAGE_PORT"

commitlog_sync: periodic
commitlog_sync_period: 10s
commitlog_total_space: 512MiB
auto_snapshot: false
hinted_handoff_enabled: false
dynamic_snitch: false
key_cache_size: 0MiB
counter_cache_size: 0MiB
concurrent_reads: 8
concurrent_writes: 8
concurrent_counter_writes: 2
concurrent_compactors: 1

request_timeout: 60s
read_request_timeout: 60s
range_request_timeout: 60s
write_request_timeout: 60s
counter_write_request_timeout: 60s
truncate_request_timeout: 60s
native_transport_timeout: 60s
CONF
	touch extra.yaml extra.options
	cat extra.yaml >>cassandra.yaml
	cat >logback.xml <<'CONF'
<configuration>
  <appender name="out" class="ch.qos.logback.core.ConsoleAppender">
    <encoder><pattern>%date %level %logger{0} %msg%n</pattern></encoder>
  </appender>
  <root level="WARN"><appender-ref ref="out"/></root>
</configuration>
CONF
}

cassandra_run() {
	cassandra_configure
	mkdir -p data/triggers
	local jars package access=()
	jars=$(jvm_jars)
	for package in java.base/{jdk.internal.misc,java.lang.ref} java.management.rmi/com.sun.jmx.remote.internal.rmi \
		java.management/com.sun.jmx.remote.security java.rmi/sun.rmi.{registry,server} java.sql/java.sql \
		jdk.unsupported/sun.misc; do
		access+=("--add-exports=$package=ALL-UNNAMED")
	done
	for package in java.base/{java.lang,java.lang.module,java.lang.reflect,java.io,java.nio,java.util,sun.nio.ch} \
		java.base/jdk.internal.{loader,ref,reflect,math,module,util.jar} jdk.management/com.sun.management.internal; do
		access+=("--add-opens=$package=ALL-UNNAMED")
	done
	# unsafesystem spares every schema change a flush of the system tables.
	exec "$(jvm_java)" "${jvm_flags[@]}" "${access[@]}" -Xms1g -Xmx1g \
		-javaagent:"$(compgen -G "$jars/jamm-*.jar")" -cp "$jars/*" \
		-Dlogback.configurationFile=logback.xml \
		-Dcassandra-foreground=true \
		-Dcassandra.config="file://$state/cassandra.yaml" \
		-Dcassandra.storagedir=data \
		-Dcassandra.triggers_dir=data/triggers \
		-Dcassandra.skip_wait_for_gossip_to_settle=0 \
		-Dcassandra.ring_delay_ms=0 \
		-Dcassandra.unsafesystem=true \
		-Dcassandra.test.flush_local_schema_changes=false \
		@extra.options org.apache.cassandra.service.CassandraDaemon
}

# Sends the native protocol's OPTIONS request, and expects the first byte of a version 4 reply.
cassandra_ready() (
	local LC_ALL=C reply
	exec 3<>"/dev/tcp/127.0.0.1/$SLUICE_TEST_CASSANDRA_PORT"
	printf '\x04\x00\x00\x00\x05\x00\x00\x00\x00' >&3
	read -r -n 1 -t 5 -u 3 reply && [[ $reply == $'\x84' ]]
)
