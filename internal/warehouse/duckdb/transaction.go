package duckdb

import (
	"context"
	"fmt"

	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
	"example.com/sluice/internal/warehouse/duckdb/engine"
)

// transaction is a DuckDB transaction together with its changes to the state.
type transaction struct {
	*Warehouse
	changes
	ctx  context.Context
	conn *engine.Conn
	long map[table.Name]longWrites
	// logs says that it changes the metadata log, which has no state.
	logs bool
}

// transact holds the locks and runs do, whose statements and changes take effect together or not at all.
// If do leaves the state and the log as they were, nothing is committed.
func (w *Warehouse) transact(ctx context.Context, locks []string, do func(*transaction) error) error {
	release, err := w.locks.acquire(ctx, locks...)
	if err != nil {
		return err
	}
	defer release()
	if err := w.checkpointIfDue(ctx); invalidates(err) { // after any other failure the write can go on
		return err
	}
	return w.connected(func(conn *engine.Conn) error {
		tx := &transaction{Warehouse: w, ctx: ctx, conn: conn, changes: changes{tables: map[table.Name]*warehouse.State{}}}
		tx.long = map[table.Name]longWrites{}
		if err := tx.exec("BEGIN"); err != nil {
			return err
		}
		if err := do(tx); err != nil {
			return err
		}
		return tx.finish()
	})
}

func (tx *transaction) finish() error {
	statements, err := tx.saving(tx.changes)
	if err != nil || len(statements) == 0 && !tx.logs {
		return err
	}
	if err := tx.exec(statements...); err != nil {
		return err
	}
	if len(tx.long) > 0 { // the copies of long rows are made outside DuckDB's limit
		engine.Trim()
		defer engine.Trim()
	}
	tx.order.Lock()
	defer tx.order.Unlock()
	// An interrupted COMMIT would leave it unknown whether to publish.
	if _, err := tx.conn.Exec(context.WithoutCancel(tx.ctx), "COMMIT"); err != nil {
		return err
	}
	if len(statements) > 0 {
		tx.state.publish(tx.changes)
	}
	return nil
}

// snapshot fixes what the transaction reads, and returns the state of some tables in it. DuckDB takes the
// snapshot at the first statement that touches the file, so this must come before any other.
func (tx *transaction) snapshot(names []table.Name) (map[table.Name]warehouse.State, error) {
	tx.order.Lock()
	defer tx.order.Unlock()
	states := make(map[table.Name]warehouse.State, len(names))
	for _, name := range names {
		states[name], _ = tx.state.table(name)
	}
	return states, tx.exec("SELECT 1 FROM " + tx.names.table(entriesTable) + " LIMIT 1")
}

// holds returns the writer if the lease is still its latest.
func (tx *transaction) holds(lease warehouse.Lease) (writerState, error) {
	writer, _ := tx.state.writer(lease.Writer)
	if writer.Lease != lease {
		return writerState{}, fmt.Errorf("%s: %w", lease.Writer, warehouse.ErrFenced)
	}
	return writer, nil
}

// current returns a table's state with the transaction's own changes. The caller holds the table's lock.
func (tx *transaction) current(name table.Name) (warehouse.State, bool) {
	if changed := tx.tables[name]; changed != nil {
		return *changed, true
	}
	return tx.state.table(name)
}

func (tx *transaction) exec(statements ...string) error {
	for _, statement := range statements {
		if _, err := tx.count(statement); err != nil {
			return err
		}
	}
	return nil
}

// count runs a statement and returns how many rows it wrote.
func (tx *transaction) count(statement string) (int64, error) { return tx.conn.Exec(tx.ctx, statement) }

// firstRow returns nil if the query gives no row.
func firstRow(ctx context.Context, conn *engine.Conn, query string, schema table.Schema) (table.Row, error) {
	for row, err := range conn.Query(ctx, query, schema) {
		return row, err
	}
	return nil, nil
}
