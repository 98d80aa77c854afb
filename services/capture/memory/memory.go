// Package memory is a small transactional database that lives in the process, and is a source for capture.
// It lets the demo drive the real pipeline with no database installed. Nothing in it outlives the process, so
// capture finds a gap if it resumes against another.
package memory

import (
	"crypto/rand"
	"fmt"
	"slices"
	"sync"

	"example.com/sluice/internal/table"
	"example.com/sluice/services/capture"
)

// namespace holds every table.
const namespace = "public"

// Database is safe for concurrent use. Its transactions run one at a time.
type Database struct {
	name string

	mu     sync.Mutex
	tables map[string]*relation
	// next is the commit position of the next transaction.
	next uint64
	logs map[capture.Reader]*log
	// changed is closed, and replaced, at each commit.
	changed chan struct{}
}

// log holds what one reader has yet to release.
type log struct {
	id      string
	watched []capture.TableName
	// transactions holds every one from the commit position first onwards.
	first        uint64
	transactions [][]capture.Event
}

// New returns an empty database.
func New(name string) *Database {
	return &Database{name: name, tables: map[string]*relation{}, next: 1, logs: map[capture.Reader]*log{}, changed: make(chan struct{})}
}

// CreateTable adds a table. The key's columns are required. A table with no key takes only inserts and truncates.
func (d *Database) CreateTable(name string, schema table.Schema, key ...string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.tables[name] != nil {
		return fmt.Errorf("create table %s: it exists", name)
	}
	r, err := newRelation(name, schema, key)
	if err != nil {
		return fmt.Errorf("create table %s: %w", name, err)
	}
	d.tables[name] = r
	return nil
}

// Rows returns a table's rows, oldest first. The caller must not change them.
func (d *Database) Rows(name string) ([]table.Row, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	r, err := d.table(name)
	if err != nil {
		return nil, err
	}
	return r.all(), nil
}

func (d *Database) table(name string) (*relation, error) {
	if r := d.tables[name]; r != nil {
		return r, nil
	}
	return nil, fmt.Errorf("database %s has no table %q", d.name, name)
}

// PurgeLog discards the log of every reader, as a server may when its disk fills. They then find a gap.
func (d *Database) PurgeLog() {
	d.mu.Lock()
	defer d.mu.Unlock()
	clear(d.logs)
	d.wake()
}

func (d *Database) startLog(reader capture.Reader) *log {
	d.logs[reader] = &log{id: rand.Text(), first: d.next}
	return d.logs[reader]
}

func (d *Database) commit(events []capture.Event) {
	for _, l := range d.logs {
		unwatched := func(e capture.Event) bool { return !slices.Contains(l.watched, e.Shape.Name) }
		l.transactions = append(l.transactions, slices.DeleteFunc(slices.Clone(events), unwatched))
	}
	d.next++
	d.wake()
}

func (d *Database) wake() {
	close(d.changed)
	d.changed = make(chan struct{})
}
