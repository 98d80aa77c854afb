# shellcheck shell=bash disable=SC2034,SC2154 # scripts/servers sets and reads the shared variables
# PostgreSQL, from the system's packages, set up for logical replication.

: "${SLUICE_TEST_POSTGRES_PORT:=17432}"
postgres_ports=(SLUICE_TEST_POSTGRES_PORT)
postgres_signal=QUIT # unlike KILL, it ends the children and frees the shared memory

# A link to the server's programs, where internal/testenv looks for psql and pgbench too.
postgres_bin=$cache/postgres-bin

# postgres_find prints the path of initdb: the one on PATH, else the newest of Debian's.
postgres_find() {
	command -v initdb || compgen -G '/usr/lib/postgresql/*/bin/initdb' | sort -V | tail -n 1
}

postgres_install() {
	postgres_find >/dev/null || apt_install postgresql
	ln -sfn "$(dirname "$(realpath "$(postgres_find)")")" "$postgres_bin"
}

# postgres_init BIN PORT makes a server's data, and sets $bin, $data, and $as_owner, which runs a command as their owner.
postgres_init() {
	bin=$(realpath "$1") data=$state/data as_owner=(env)
	if ((EUID == 0)); then
		# PostgreSQL refuses to run as root, and no other user may be able to enter root's home.
		data=/var/cache/sluice/${state##*/}
		rm -rf "$data"
		install -d -m 755 "${data%/*}"
		install -d -m 700 -o nobody "$data"
		ln -s "$data" "$state/data"
		as_owner=(setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups)
		cd /
	fi
	"${as_owner[@]}" "$bin/initdb" -D "$data" --username postgres --auth trust --encoding UTF8 --locale C --no-sync
	# Commits stay synchronous, as a change is streamed only once it is flushed; without fsync that costs little.
	cat >>"$data/postgresql.conf" <<CONF
listen_addresses = '127.0.0.1'
port = $2
unix_socket_directories = ''
max_connections = 300
wal_level = logical
max_replication_slots = 100
max_wal_senders = 100
timezone = 'UTC'
fsync = off
full_page_writes = off
jit = off
log_checkpoints = off
CONF
}

postgres_run() {
	postgres_init "$postgres_bin" "$SLUICE_TEST_POSTGRES_PORT"
	exec "${as_owner[@]}" "$bin/postgres" -D "$data"
}

postgres_ready() {
	"$postgres_bin/pg_isready" --host 127.0.0.1 --port "$SLUICE_TEST_POSTGRES_PORT" --username postgres
}
