# shellcheck shell=bash disable=SC2034,SC2154 # scripts/servers sets and reads the shared variables
# MongoDB, from conda-forge, as a replica set of one node.

: "${SLUICE_TEST_MONGODB_PORT:=17017}"
mongodb_ports=(SLUICE_TEST_MONGODB_PORT)
mongodb_version=8.3.7

# A link to the server's programs, with which internal/testenv starts servers for single tests.
mongodb_bin=$cache/mongodb-bin

mongodb_install() {
	conda_install "$cache/mongodb-$mongodb_version" "mongodb=$mongodb_version"
	ln -sfn "$cache/mongodb-$mongodb_version/bin" "$mongodb_bin"
}

mongodb_run() {
	mkdir data
	ulimit -n "$(ulimit -Hn)" # every collection and index is a file
	exec "$mongodb_bin/mongod" --dbpath data --bind_ip 127.0.0.1 --port "$SLUICE_TEST_MONGODB_PORT" --nounixsocket \
		--replSet sluice --oplogSize 2048 --wiredTigerCacheSizeGB 0.5 --journalCommitInterval 20 --quiet --slowms 10000 \
		--setParameter diagnosticDataCollectionEnabled=false
}

# The package has no shell, so this writes the message {replSetInitiate: {}, $db: "admin"} itself, and awaits the reply.
mongodb_initiate() {
	local header='\x3f\0\0\0\x01\0\0\0\0\0\0\0\xdd\x07\0\0\0\0\0\0\0'
	local command='\x2a\0\0\0\x03replSetInitiate\0\x05\0\0\0\0\x02\x24db\0\x06\0\0\0admin\0\0'
	{ printf '%b' "$header$command" >&3 && timeout 30 head -c 4 <&3; } 3<>"/dev/tcp/127.0.0.1/$SLUICE_TEST_MONGODB_PORT"
}

mongodb_ready() {
	grep -q 'Transition to primary complete' "$state/log" && return
	mongodb_initiate
	return 1
}
