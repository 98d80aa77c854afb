# shellcheck shell=bash disable=SC2034,SC2154 # scripts/servers sets and reads the shared variables
# MariaDB, from the system's packages, set up for capture.

: "${SLUICE_TEST_MARIADB_PORT:=17307}"
mariadb_ports=(SLUICE_TEST_MARIADB_PORT)

# The server's program, its settings and its empty data. internal/testenv starts private servers from them too.
mariadb_template=$cache/mariadb-template

mariadb_find() { PATH=$PATH:/usr/sbin command -v mariadbd; }

mariadb_settings() {
	cat <<CONF
# $("$(mariadb_find)" --version)
[mysqld]
user = $(id -un)
bind_address = 127.0.0.1
socket = socket
skip_name_resolve = ON
max_connections = 500
character_set_server = utf8mb4
max_allowed_packet = 64M
log_bin = binlog
log_slave_updates = ON
binlog_format = ROW
binlog_row_metadata = FULL
max_binlog_size = 16M
debug_no_sync = ON
innodb_flush_log_at_trx_commit = 0
innodb_doublewrite = OFF
innodb_use_native_aio = OFF
innodb_file_per_table = OFF
innodb_log_file_size = 16M
CONF
}

mariadb_install() {
	{ mariadb_find >/dev/null && have mariadb; } || apt_install mariadb-server-core mariadb-client-core
	mariadb_settings | cmp -s - "$mariadb_template/my.cnf" && [[ -x $mariadb_template/server ]] && return
	rm -rf "$mariadb_template"
	mkdir -p "$mariadb_template"
	mariadb_settings >"$mariadb_template/my.cnf"
	logged "$mariadb_template/log" mariadb-install-db --defaults-file="$mariadb_template/my.cnf" --datadir="$mariadb_template/data" \
		--auth-root-authentication-method=normal --skip-test-db --skip-name-resolve --skip-log-bin
	ln -s "$(mariadb_find)" "$mariadb_template/server"
}

mariadb_run() {
	cp -R "$mariadb_template/data" "$state/data"
	# A server that starts deletes every temporary table in its tmpdir, so none shares one.
	exec "$(mariadb_find)" --defaults-file="$mariadb_template/my.cnf" --datadir="$state/data" --tmpdir="$state" --port="$SLUICE_TEST_MARIADB_PORT"
}

mariadb_ready() {
	mariadb --no-defaults --host 127.0.0.1 --port "$SLUICE_TEST_MARIADB_PORT" --user root --execute 'SELECT 1'
}
