package sluicetest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// JSONConverter is Kafka Connect's class for JSON keys and values.
const JSONConverter = "org.apache.kafka.connect.json.JsonConverter"

// Properties are the settings of a Java program. Keys and values are ASCII.
type Properties map[string]string

// With returns a copy in which more take precedence.
func (p Properties) With(more Properties) Properties {
	all := maps.Clone(p)
	maps.Copy(all, more)
	return all
}

func (p Properties) write(t testing.TB, dir, name string) (path string) {
	t.Helper()
	var text []byte
	for key, value := range p {
		text = fmt.Appendf(text, "%s=%s\n", key, strings.NewReplacer(`\`, `\\`, "\n", `\n`).Replace(value))
	}
	path = filepath.Join(dir, name+".properties")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// DebeziumPostgres is a connector for the database at a postgres:// URL, with Debezium's defaults. It writes to
// the topics NAME.SCHEMA.TABLE, and its slot and publication are also called name, which testenv.Name can give.
func DebeziumPostgres(t testing.TB, name, address string) Properties {
	t.Helper()
	common, database := connector(t, name, address)
	return common.With(Properties{
		"connector.class": "io.debezium.connector.postgresql.PostgresConnector", "database.dbname": database,
		"plugin.name": "pgoutput", "slot.name": name, "publication.name": name,
	})
}

// DebeziumMySQL is DebeziumPostgres for a mysql:// URL. It writes to the topics NAME.DATABASE.TABLE.
func DebeziumMySQL(t testing.TB, name, address string) Properties {
	t.Helper()
	common, database := connector(t, name, address)
	return common.With(Properties{
		"connector.class": "io.debezium.connector.mysql.MySqlConnector", "database.include.list": database,
		"database.server.id": strconv.Itoa(1<<20 + rand.IntN(1<<30)), "include.schema.changes": "false",
		"schema.history.internal": "io.debezium.storage.file.history.FileSchemaHistory", "schema.history.internal.file.filename": name + ".history",
		// Other tests share the server: their statements are not to be parsed, nor their writes locked out.
		"schema.history.internal.store.only.captured.databases.ddl": "true", "schema.history.internal.skip.unparseable.ddl": "true",
		"snapshot.locking.mode": "none",
	})
}

func connector(t testing.TB, name, address string) (_ Properties, database string) {
	t.Helper()
	u, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	password, _ := u.User.Password()
	return Properties{
		"name": name, "topic.prefix": name,
		"database.hostname": u.Hostname(), "database.port": u.Port(), "database.user": u.User.Username(), "database.password": password,
		// The test Kafka creates no topic by itself.
		"topic.creation.default.partitions": "1", "topic.creation.default.replication.factor": "1",
	}, strings.TrimPrefix(u.Path, "/")
}
