// Package duckdb is the embedded warehouse: one DuckDB file, which one process holds.
//
// A commit is a DuckDB transaction that also stores the writer's and the tables' state. Since no
// other process can change the file, that state is read once and then served from memory.
package duckdb

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"example.com/sluice/internal/warehouse"
	"example.com/sluice/internal/warehouse/duckdb/engine"
)

// Config says where the warehouse lives and what it may use.
type Config struct {
	// Path is the database file. If it is empty, the warehouse lives in memory.
	Path string
	// MemoryLimit is in bytes; past it, queries spill to disk. 0 leaves DuckDB's default, 80% of the machine's.
	MemoryLimit int64
	// MemoryMargin is how far past MemoryLimit the process's memory outside Go may grow before an analyst's query is stopped.
	MemoryMargin int64
	// VectorBytes, unless 0, is the most that 2,048 neighbouring rows of a table may take.
	VectorBytes int64
	// QueryTimeout is how long an analyst's query may run without giving a row. 0 is 30 minutes.
	QueryTimeout time.Duration
}

// Warehouse implements warehouse.Warehouse.
type Warehouse struct {
	config Config
	db     *engine.DB
	names  names
	state  state
	// locks serialise the calls that touch one writer or table, so transactions never conflict.
	locks locks
	// order is held while a transaction takes its snapshot, and while one commits and publishes its
	// state. The state in memory is therefore exactly that of a snapshot taken under it. Nor can a snapshot be taken
	// during a checkpoint that DuckDB makes at a commit, which would move the rows whose places it has read.
	order sync.Mutex
	// stages counts the stages opened, to name them.
	stages atomic.Int64
	// longStages has the names of those with a long row.
	longStages  sync.Map
	checkpoints checkpoints
	watchdog    *watchdog

	life   sync.Mutex
	closed bool
	users  sync.WaitGroup
	// active counts the users, and broken is why the file has to be opened again, if it does.
	active int
	broken error
}

// Open opens or creates a warehouse.
func Open(ctx context.Context, config Config) (*Warehouse, error) {
	w := &Warehouse{config: config, checkpoints: checkpoints{gate: semaphore.NewWeighted(wholeGate)}}
	w.watchdog = newWatchdog(w.gauges)
	if err := w.open(ctx); err != nil {
		return nil, err
	}
	for _, meta := range warehouse.MetaTables() {
		if err := w.Ensure(ctx, meta); err != nil {
			w.closeFile()
			return nil, fmt.Errorf("open the warehouse %s: %w", config.Path, err)
		}
	}
	return w, nil
}

// Close implements warehouse.Warehouse.
func (w *Warehouse) Close() error {
	w.life.Lock()
	again := w.closed
	w.closed = true
	w.life.Unlock()
	if !again {
		w.users.Wait()
		w.closeFile()
	}
	return nil
}
