package postgres_test

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"example.com/sluice/internal/change"
	"example.com/sluice/internal/table"
	"example.com/sluice/services/capture"
	"example.com/sluice/services/capture/capturetest"
	"example.com/sluice/services/capture/postgres"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	capturetest.Run(t, func(t *testing.T) capturetest.Database {
		url := newDatabase(t)
		return &database{url: url, conn: connect(t, url)}
	})
}

type database struct {
	url  string
	mu   sync.Mutex
	conn *pgx.Conn
}

func (d *database) Open(ctx context.Context) (capture.Source, error) {
	return postgres.Opener(postgres.Config{URL: d.url})(ctx)
}

func (d *database) exec(statements string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	_, err := d.conn.Exec(context.Background(), statements)
	return err
}

func (d *database) Create(name string, keyed bool) error {
	key := ""
	if keyed {
		key = "PRIMARY KEY"
	}
	return d.exec(fmt.Sprintf("CREATE TABLE %s (id bigint %s, amount bigint, note text)", name, key))
}

func (d *database) Transact(commit bool, steps ...capturetest.Step) error {
	statements := "BEGIN;"
	for _, step := range steps {
		var values []any
		for _, v := range step.Row {
			if v.IsNull() {
				values = append(values, "NULL")
			} else {
				values = append(values, "$$"+v.String()+"$$")
			}
		}
		switch step.Op {
		case change.Create:
			statements += "INSERT INTO " + step.Table + fmt.Sprintf(" VALUES (%s, %s, %s);", values...)
		case change.Update: // A note that stays the same is not written again, so the log leaves a long one out.
			statements += "UPDATE " + step.Table +
				fmt.Sprintf(" SET id = %s, amount = %s, note = CASE WHEN note = %s THEN note ELSE %[3]s END", values...) + fmt.Sprintf(" WHERE id = %d;", step.ID)
		case change.Delete:
			statements += fmt.Sprintf("DELETE FROM %s WHERE id = %d;", step.Table, step.ID)
		default:
			statements += "TRUNCATE " + step.Table + ";"
		}
	}
	if commit {
		return d.exec(statements + "COMMIT")
	}
	return d.exec(statements + "ROLLBACK")
}

func (d *database) Rows(name string) ([]table.Row, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	rows, _ := d.conn.Query(context.Background(), "SELECT * FROM "+name)
	return pgx.CollectRows(rows, func(r pgx.CollectableRow) (row table.Row, err error) {
		values, err := r.Values()
		for _, value := range values {
			switch v := value.(type) {
			case int64:
				row = append(row, table.Int64(v))
			case string:
				row = append(row, table.String(v))
			default:
				row = append(row, table.Null)
			}
		}
		return row, err
	})
}

func (d *database) PurgeLog() error {
	return d.exec("SELECT pg_drop_replication_slot(slot_name) " + ourSlot)
}
