package mysql_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/client"

	"example.com/sluice/internal/change"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/services/capture"
	"example.com/sluice/services/capture/capturetest"
	"example.com/sluice/services/capture/mysql"
)

func TestConformance(t *testing.T) {
	eachFlavor(t, func(t *testing.T, flavor testenv.Flavor) {
		capturetest.Run(t, func(t *testing.T) capturetest.Database {
			server := flavor.Shared(t)
			if strings.Contains(t.Name(), "Gap") { // all of a server's databases share its log
				server = flavor.Private(t)
			}
			name := server.Database(t)
			return &database{server: server, name: name, conn: connect(t, server, name)}
		})
	})
}

type database struct {
	server *testenv.MySQLServer
	name   string
	mu     sync.Mutex
	conn   *client.Conn
}

func (d *database) Open(ctx context.Context) (capture.Source, error) {
	return mysql.Opener(mysql.Config{URL: d.server.URL(d.name)})(ctx)
}

func (d *database) exec(statements string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return run(d.conn, statements)
}

func (d *database) Create(name string, keyed bool) error {
	key := ""
	if keyed {
		key = "PRIMARY KEY"
	}
	return d.exec(fmt.Sprintf("CREATE TABLE %s (id bigint %s, amount bigint, note text)", name, key))
}

func (d *database) Transact(commit bool, steps ...capturetest.Step) error {
	statements := []string{"BEGIN"}
	for _, step := range steps {
		var values []any
		for _, v := range step.Row {
			if v.IsNull() {
				values = append(values, "NULL")
			} else {
				values = append(values, "'"+v.String()+"'")
			}
		}
		switch step.Op {
		case change.Create:
			statements = append(statements, "INSERT INTO "+step.Table+fmt.Sprintf(" VALUES (%s, %s, %s)", values...))
		case change.Update:
			statements = append(statements, "UPDATE "+step.Table+fmt.Sprintf(" SET id = %s, amount = %s, note = %s WHERE id = %d", append(values, step.ID)...))
		case change.Delete:
			statements = append(statements, fmt.Sprintf("DELETE FROM %s WHERE id = %d", step.Table, step.ID))
		default:
			statements = append(statements, "TRUNCATE "+step.Table) // which commits
		}
	}
	end := "; ROLLBACK"
	if commit {
		end = "; COMMIT"
	}
	return d.exec(strings.Join(statements, "; ") + end)
}

func (d *database) Rows(name string) ([]table.Row, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	result, err := d.conn.Execute("SELECT * FROM " + name)
	if err != nil {
		return nil, err
	}
	rows := make([]table.Row, len(result.Values))
	for i, values := range result.Values {
		rows[i] = make(table.Row, len(values))
		for j, value := range values {
			switch v := value.Value().(type) {
			case int64:
				rows[i][j] = table.Int64(v)
			case []byte:
				rows[i][j] = table.String(string(v))
			}
		}
	}
	return rows, nil
}

func (d *database) PurgeLog() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return purge(d.conn)
}

// purge leaves only a new file. A server keeps an older one while a reader that has gone still seems to need it.
func purge(conn *client.Conn) error {
	if err := run(conn, "FLUSH BINARY LOGS"); err != nil {
		return err
	}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		files, err := conn.Execute("SHOW BINARY LOGS")
		if err != nil || files.RowNumber() == 1 {
			return err
		}
		last, _ := files.GetString(files.RowNumber()-1, 0)
		if err := run(conn, "PURGE BINARY LOGS TO '"+last+"'"); err != nil {
			return err
		}
	}
	return context.DeadlineExceeded
}
