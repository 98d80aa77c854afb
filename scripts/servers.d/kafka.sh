# shellcheck shell=bash disable=SC2034,SC2154 # scripts/servers sets and reads the shared variables
# Apache Kafka: one node that is both broker and controller. Its version is in kafka.pom.xml.

: "${SLUICE_TEST_KAFKA_PORT:=17092}" "${SLUICE_TEST_KAFKA_CONTROLLER_PORT:=17093}"
kafka_ports=(SLUICE_TEST_KAFKA_PORT SLUICE_TEST_KAFKA_CONTROLLER_PORT)

kafka_install() { jvm_install; }

kafka_run() {
	local broker=127.0.0.1:$SLUICE_TEST_KAFKA_PORT controller=127.0.0.1:$SLUICE_TEST_KAFKA_CONTROLLER_PORT
	cat >server.properties <<CONF
process.roles=broker,controller
node.id=1
listeners=PLAINTEXT://$broker,CONTROLLER://$controller
advertised.listeners=PLAINTEXT://$broker,CONTROLLER://$controller
controller.listener.names=CONTROLLER
controller.quorum.voters=1@$controller
log.dirs=data
auto.create.topics.enable=false

offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
share.coordinator.state.topic.replication.factor=1
share.coordinator.state.topic.min.isr=1

group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=500
broker.session.timeout.ms=120000
log.cleaner.dedupe.buffer.size=8388608
log.index.size.max.bytes=1048576
log.segment.delete.delay.ms=1000
num.network.threads=2
num.io.threads=4
background.threads=2
CONF
	cat >log4j2.properties <<'CONF'
appender.out.type=Console
appender.out.name=out
appender.out.layout.type=PatternLayout
appender.out.layout.pattern=%d %p %c{1} %m%n
rootLogger.level=WARN
rootLogger.appenderRef.out.ref=out
logger.server.name=kafka.server.KafkaRaftServer
logger.server.level=INFO
CONF
	local java=("$(jvm_java)" "${jvm_flags[@]}" -Xms256m -Xmx1g -Dlog4j2.configurationFile=log4j2.properties -cp "$(jvm_jars)/*")
	"${java[@]}" kafka.tools.StorageTool format --cluster-id c2x1aWNlLXRlc3QtbG9ncw --config server.properties
	exec "${java[@]}" kafka.Kafka server.properties
}

# Kafka logs this once the controller has unfenced the broker and it is taking requests.
kafka_ready() { grep -q 'Kafka Server started' "$state/log"; }
