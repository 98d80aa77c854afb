package duckdb

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// Claim implements warehouse.Warehouse.
func (w *Warehouse) Claim(ctx context.Context, name string) (warehouse.Writer, error) {
	var writer writerState
	err := w.transact(ctx, []string{writerLock(name)}, func(tx *transaction) error {
		writer, _ = tx.state.writer(name)
		writer.Lease = warehouse.Lease{Writer: name, Epoch: writer.Epoch + 1}
		tx.writer = &writer
		return nil
	})
	return writer.Writer, err
}

// Commit implements warehouse.Warehouse.
func (w *Warehouse) Commit(ctx context.Context, c warehouse.Commit) (warehouse.Result, error) {
	locks := []string{writerLock(c.Writer)}
	for _, write := range c.Writes {
		locks = append(locks, tableLock(write.Table))
	}
	var result warehouse.Result
	err := w.transact(ctx, locks, func(tx *transaction) error {
		writer, err := tx.holds(c.Lease)
		switch {
		case err != nil:
			return err
		case c.Seq == writer.Seq && c.Seq > 0:
			result = writer.Result
			return nil
		case c.Seq != writer.Seq+1:
			return fmt.Errorf("commit %s does not follow commit %d: %w", c.ID(), writer.Seq, warehouse.ErrStale)
		}
		if result, err = tx.apply(c); err != nil {
			return err
		}
		tx.writer = &writerState{Writer: c.After(result), Result: result}
		return nil
	})
	if err != nil {
		return warehouse.Result{}, err
	}
	return result, nil
}

func (tx *transaction) apply(c warehouse.Commit) (result warehouse.Result, err error) {
	versions, err := tx.admit(c)
	if err != nil {
		return result, err
	}
	if len(c.Inputs) > 0 {
		result.Marks = maps.Clone(versions)
	}
	for _, input := range c.Inputs {
		if input.Mark != 0 {
			result.Marks[input.Table] = input.Mark
		}
	}

	began := time.Now()
	if c.Run != nil {
		if err := tx.conn.CountRows(tx.ctx); err != nil {
			return result, err
		}
	}
	result.Tables = map[table.Name]warehouse.Written{}
	var last warehouse.Written
	for _, write := range c.Writes {
		written, err := tx.write(c, write)
		if err != nil {
			return result, tx.blameQuery(err)
		}
		sum := result.Tables[write.Table]
		last = warehouse.Written{Version: written.Version, Added: sum.Added + written.Added, Removed: sum.Removed + written.Removed}
		result.Tables[write.Table] = last
	}
	for _, check := range c.Checks {
		text, err := tx.names.render(check.Query)
		if err == nil {
			err = tx.refuseAny(check.Name, "SELECT * FROM ("+text+")", check.Query.Schema)
		}
		if err != nil {
			return result, err
		}
	}

	if err := tx.emptyLongFeeds(); err != nil {
		return result, err
	}
	result.Took = time.Since(began)
	entries := slices.Clone(c.Log)
	if c.Run != nil {
		read := table.Int64(tx.conn.RowsRead())
		entries = append(entries, c.Run.End(warehouse.Outcome{Finished: time.Now(), Inputs: versions, Written: last, RowsRead: read}))
	}
	for _, entry := range entries {
		if err := tx.log(entry); err != nil {
			return result, err
		}
	}
	return result, nil
}

// blameQuery gives the contract's error for a write that failed.
func (tx *transaction) blameQuery(err error) error {
	_, tooLong := errors.AsType[*warehouse.LongRowsError](err)
	if _, refused := errors.AsType[*warehouse.CheckError](err); refused || tooLong || tx.ctx.Err() != nil || invalidates(err) {
		return err
	}
	return &warehouse.QueryError{Cause: err}
}

// admit takes the commit's snapshot, tests its expectations there, and returns its inputs' versions.
func (tx *transaction) admit(c warehouse.Commit) (map[table.Name]int64, error) {
	names := slices.Collect(maps.Keys(c.Expect))
	for _, input := range c.Inputs {
		names = append(names, input.Table)
	}
	states, err := tx.snapshot(names)
	if err != nil {
		return nil, err
	}
	for name, version := range c.Expect {
		if states[name].Version != version {
			return nil, fmt.Errorf("%s is at version %d, not %d: %w", name, states[name].Version, version, warehouse.ErrStale)
		}
	}
	versions := make(map[table.Name]int64, len(c.Inputs))
	for _, input := range c.Inputs {
		state := states[input.Table]
		if input.Since != 0 && (state.FeedStart > input.Since || state.Version == 0) {
			return nil, fmt.Errorf("the feed of %s no longer reaches back to version %d: %w", input.Table, input.Since, warehouse.ErrStale)
		}
		versions[input.Table] = state.Version
	}
	return versions, nil
}

// refuseAny fails the named check if the query gives a row.
func (tx *transaction) refuseAny(check, query string, schema table.Schema) error {
	row, err := firstRow(tx.ctx, tx.conn, query+" LIMIT 1", schema)
	if row == nil {
		return err
	}
	return &warehouse.CheckError{Check: check, Sample: string(schema.AppendJSON(nil, row))}
}
