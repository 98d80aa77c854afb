package duckdb

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/sluice/internal/warehouse/duckdb/engine"
)

// After some failures, such as a checkpoint that finds the disk full, DuckDB refuses all work until the file is opened
// again. The warehouse does that once its last user has left. Stages are lost then, as in a crash.

var errClosed = errors.New("the warehouse is closed")

func invalidates(err error) bool {
	failure, ok := errors.AsType[*engine.Error](err)
	return ok && failure.Fatal()
}

// connected lends use a connection of its own. Closing it undoes an open transaction and drops temporary tables.
func (w *Warehouse) connected(use func(*engine.Conn) error) error {
	if err := w.checkpoints.gate.Acquire(context.Background(), 1); err != nil { // which waits only for a checkpoint
		return err
	}
	defer w.checkpoints.gate.Release(1)
	defer w.checkpoints.begin(time.Now())()
	return w.admitted(use)
}

// admitted is connected for a caller that has passed the checkpoints' gate.
func (w *Warehouse) admitted(use func(*engine.Conn) error) (err error) {
	if err := w.enter(); err != nil {
		return err
	}
	defer func() { w.leave(err) }()
	return w.withConnection(use)
}

func (w *Warehouse) withConnection(use func(*engine.Conn) error) error {
	conn, err := w.db.Connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	return use(conn)
}

// enter does not wait for the other users of a broken database, since the caller may be one of them.
func (w *Warehouse) enter() error {
	w.life.Lock()
	defer w.life.Unlock()
	if w.closed {
		return errClosed
	}
	if w.broken != nil && w.active == 0 {
		w.broken = w.open(context.Background())
	}
	if w.broken != nil {
		return w.broken
	}
	w.active++
	w.users.Add(1)
	return nil
}

func (w *Warehouse) leave(outcome error) {
	w.life.Lock()
	defer w.life.Unlock()
	if invalidates(outcome) && w.config.Path != "" { // a warehouse in memory would come back empty
		w.broken = outcome
	}
	w.active--
	w.users.Done()
}

// open reads the file afresh, since the commit that broke the database may be in it.
func (w *Warehouse) open(ctx context.Context) (err error) {
	w.closeFile()
	if w.db, err = engine.Open(w.config.Path, engine.Options{MemoryLimit: w.config.MemoryLimit}); err != nil {
		return err
	}
	if err := w.withConnection(func(conn *engine.Conn) error { return w.restore(ctx, conn) }); err != nil {
		w.closeFile()
		return fmt.Errorf("open the warehouse %s: %w", w.config.Path, err)
	}
	return nil
}

func (w *Warehouse) closeFile() {
	if w.db != nil {
		w.db.Close()
		w.db = nil
	}
}
