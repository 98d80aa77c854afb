# shellcheck shell=bash disable=SC2034,SC2154 # scripts/servers sets and reads the shared variables
# What Kafka, Cassandra and Debezium share: a Java runtime, and a folder of jars made from NAME.pom.xml.

# A quick start and few threads matter more than peak speed.
jvm_flags=(-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData -XX:+ExitOnOutOfMemoryError
	-Djava.net.preferIPv4Stack=true -Djava.awt.headless=true)

# jvm_java prints the path of Java 17, the only release that both Kafka 4 and Cassandra 5 support.
jvm_java() {
	local java
	for java in "${JAVA_HOME:-/usr}/bin/java" java /usr/lib/jvm/*17*/bin/java; do
		if [[ $("$java" -version 2>&1) == *'version "17'* ]]; then
			command -v "$java"
			return
		fi
	done
	return 1
}

# jvm_jars prints the chosen server's jar folder. Its name changes with the pom.
jvm_jars() { echo "$cache/$server-jars-$(checksum "$definitions/$server.pom.xml")"; }

jvm_install() {
	jvm_java >/dev/null || apt_install openjdk-17-jre-headless
	local jars
	jars=$(jvm_jars)
	[[ -d $jars ]] && return
	have mvn || apt_install maven
	say "Downloading $server"
	rm -rf "$jars.part"
	logged "$cache/$server-install.log" mvn --batch-mode --file "$definitions/$server.pom.xml" \
		org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies \
		-DincludeScope=runtime -DoutputDirectory="$jars.part"
	mv "$jars.part" "$jars"
}
