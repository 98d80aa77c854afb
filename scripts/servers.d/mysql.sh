# shellcheck shell=bash disable=SC2034,SC2154 # scripts/servers sets and reads the shared variables
# MySQL, from conda-forge, set up for capture.

: "${SLUICE_TEST_MYSQL_PORT:=17306}"
mysql_ports=(SLUICE_TEST_MYSQL_PORT)

mysql_version=9.6
mysql_prefix=$cache/mysql-$mysql_version
# The server's program, its settings and its empty data. internal/testenv starts private servers from them too.
mysql_template=$cache/mysql-template

mysql_settings() {
	cat <<CONF
[mysqld]
user = $(id -un)
bind_address = 127.0.0.1
socket =
mysqlx = OFF
skip_name_resolve = ON
max_connections = 500
secure_file_priv = NULL
log_bin = binlog
gtid_mode = ON
enforce_gtid_consistency = ON
binlog_row_metadata = FULL
max_binlog_size = 16M
sync_binlog = 0
performance_schema = OFF
innodb_flush_log_at_trx_commit = 0
innodb_flush_method = nosync
innodb_doublewrite = OFF
innodb_use_native_aio = OFF
innodb_log_writer_threads = OFF
innodb_redo_log_capacity = 32M
CONF
}

mysql_install() {
	conda_install "$mysql_prefix" "mysql-server=$mysql_version" "mysql-client=$mysql_version"
	mysql_settings | cmp -s - "$mysql_template/my.cnf" && [[ -x $mysql_template/server ]] && return
	rm -rf "$mysql_template"
	mkdir -p "$mysql_template"
	mysql_settings >"$mysql_template/my.cnf"
	printf '%s\n' "CREATE USER root@'127.0.0.1';" "GRANT ALL ON *.* TO root@'127.0.0.1' WITH GRANT OPTION;" >"$mysql_template/init.sql"
	logged "$mysql_template/log" "$mysql_prefix/bin/mysqld" --defaults-file="$mysql_template/my.cnf" \
		--datadir="$mysql_template/data" --initialize-insecure --skip-log-bin --init-file="$mysql_template/init.sql"
	rm "$mysql_template/data/auto.cnf" # so that each copy takes a UUID of its own
	ln -s "$mysql_prefix/bin/mysqld" "$mysql_template/server"
}

mysql_run() {
	cp -R "$mysql_template/data" "$state/data"
	exec "$mysql_prefix/bin/mysqld" --defaults-file="$mysql_template/my.cnf" --datadir="$state/data" --tmpdir="$state" --port="$SLUICE_TEST_MYSQL_PORT"
}

mysql_ready() {
	"$mysql_prefix/bin/mysql" --no-defaults --host 127.0.0.1 --port "$SLUICE_TEST_MYSQL_PORT" --user root --execute 'SELECT 1'
}
