# shellcheck shell=bash disable=SC2034,SC2154 # scripts/servers sets and reads the shared variables
# PostgreSQL 18, from conda-forge, set up as postgres.sh does, and with TLS. Roles whose names begin with scram_ need
# TLS and a password.

: "${SLUICE_TEST_POSTGRES18_PORT:=17418}"
postgres18_ports=(SLUICE_TEST_POSTGRES18_PORT)
postgres18_signal=QUIT

# As root it runs as nobody, who may be unable to enter root's home.
postgres18_prefix=$cache/postgres-18
if ((EUID == 0)); then postgres18_prefix=/var/cache/sluice/postgres-18; fi

postgres18_install() {
	install -d -m 755 "${postgres18_prefix%/*}"
	conda_install "$postgres18_prefix" postgresql=18
}

postgres18_run() {
	postgres_init "$postgres18_prefix/bin" "$SLUICE_TEST_POSTGRES18_PORT"
	"${as_owner[@]}" "$bin/openssl" req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 3650 \
		-subj /CN=sluice-test -addext subjectAltName=IP:127.0.0.1 -keyout "$data/server.key" -out "$data/server.crt"
	echo 'ssl = on' >>"$data/postgresql.conf"
	cat >"$data/pg_hba.conf" <<CONF
hostssl all /^scram_ 127.0.0.1/32 scram-sha-256
host all /^scram_ 127.0.0.1/32 reject
host all all 127.0.0.1/32 trust
CONF
	exec "${as_owner[@]}" "$bin/postgres" -D "$data"
}

postgres18_ready() {
	"$postgres18_prefix/bin/pg_isready" --host 127.0.0.1 --port "$SLUICE_TEST_POSTGRES18_PORT" --username postgres
}
