package duckdb

import (
	"container/list"
	"context"
	"math"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"example.com/sluice/internal/warehouse/duckdb/engine"
)

// DuckDB empties its write-ahead log only at a commit that overlaps no other transaction, and a busy warehouse may never
// have one. So the warehouse holds back new work for a moment, and asks for a checkpoint itself.
const (
	// One is due once the log is half the size of the file, within these bounds. The upper is DuckDB's own.
	leastLogBytes, mostLogBytes = 1 << 20, 16 << 20
	overdueLogBytes             = 16 * mostLogBytes
	// After a try that failed, the next comes so many waits later.
	retryWaits = 6
	wholeGate  = math.MaxInt32
)

type checkpoints struct {
	// gate is held once by each connection, and wholly by a checkpoint.
	gate *semaphore.Weighted
	mu   sync.Mutex
	// next is the time for another try after one that failed, unless that may wait for longer than it did.
	next   time.Time
	waited time.Duration

	startsMu sync.Mutex
	// starts has the time at which each of the gate's holders passed it, oldest first.
	starts list.List
}

// begin notes a holder of the gate until end is called.
func (c *checkpoints) begin(now time.Time) (end func()) {
	c.startsMu.Lock()
	defer c.startsMu.Unlock()
	start := c.starts.PushBack(now)
	return func() {
		c.startsMu.Lock()
		defer c.startsMu.Unlock()
		c.starts.Remove(start)
	}
}

// longestHold is for how long the gate's oldest holder has had it.
func (c *checkpoints) longestHold() time.Duration {
	c.startsMu.Lock()
	defer c.startsMu.Unlock()
	if oldest := c.starts.Front(); oldest != nil {
		return time.Since(oldest.Value.(time.Time))
	}
	return 0
}

// waitFor is how long the work under way gets to end, while all other waits. Work that has already taken longer is not
// waited for at all, nor is an analyst's query until the checkpoint is overdue.
func waitFor(logBytes int64) time.Duration {
	switch {
	case logBytes < mostLogBytes:
		return 100 * time.Millisecond
	case logBytes < overdueLogBytes:
		return time.Second
	default:
		return 5 * time.Second
	}
}

func (w *Warehouse) checkpointIfDue(ctx context.Context) error {
	c, path := &w.checkpoints, w.config.Path
	if path == "" || !c.mu.TryLock() {
		return nil
	}
	defer c.mu.Unlock()
	logBytes := fileSize(path + ".wal")
	wait := waitFor(logBytes)
	if time.Now().Before(c.next) && wait <= c.waited || logBytes < min(max(fileSize(path)/2, leastLogBytes), mostLogBytes) {
		return nil
	}
	if c.longestHold() > wait || logBytes < overdueLogBytes && w.watchdog.watching() {
		return nil
	}
	waiting, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	err := c.gate.Acquire(waiting, wholeGate)
	if err == nil {
		defer c.gate.Release(wholeGate)
		err = w.admitted(func(conn *engine.Conn) error {
			_, err := conn.Exec(context.WithoutCancel(ctx), "CHECKPOINT")
			return err
		})
	}
	if err != nil {
		c.next, c.waited = time.Now().Add(retryWaits*wait), wait
	}
	return err
}

// fileSize is 0 for a file that is missing.
func fileSize(path string) int64 {
	if info, err := os.Stat(path); err == nil {
		return info.Size()
	}
	return 0
}
