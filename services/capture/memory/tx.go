package memory

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"example.com/sluice/internal/change"
	"example.com/sluice/internal/table"
	"example.com/sluice/services/capture"
)

// The errors of a key that is missing, and of one that is taken.
var (
	ErrNoRow     = errors.New("no row has the key")
	ErrDuplicate = errors.New("another row has the key")
)

// Tx is a transaction, good only until the function that was given it returns. A call that fails changes nothing.
type Tx struct {
	database    *Database
	transaction *capture.Transaction
	events      []capture.Event
	undo        []func()
}

// Transact commits all that work does, or nothing if it fails. Work must not call the database's own methods.
func (d *Database) Transact(work func(*Tx) error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	tx := &Tx{database: d, transaction: &capture.Transaction{ID: strconv.FormatUint(d.next, 10), Commit: d.next}}
	defer func() {
		for _, undo := range slices.Backward(tx.undo) {
			undo()
		}
		for _, r := range d.tables {
			r.sweep()
		}
	}()
	if err := work(tx); err != nil || len(tx.events) == 0 {
		return err
	}
	tx.undo, tx.transaction.Committed = nil, time.Now().UTC()
	d.commit(tx.events)
	return nil
}

// Get returns the row that has a key. The caller may change it.
func (tx *Tx) Get(name string, key table.Row) (table.Row, error) {
	_, s, err := tx.find(name, key)
	if err != nil {
		return nil, err
	}
	return slices.Clone(s.row), nil
}

// Insert adds a row.
func (tx *Tx) Insert(name string, row table.Row) error {
	r, err := tx.database.table(name)
	if err != nil {
		return err
	}
	s := &slot{number: r.numbered + 1}
	if err := tx.put(r, s, change.Create, row); err != nil {
		return fmt.Errorf("insert into %s: %w", name, err)
	}
	r.slots, r.numbered = append(r.slots, s), s.number
	return nil
}

// Update replaces the row that has a key. The new row may have another.
func (tx *Tx) Update(name string, key, row table.Row) error {
	r, s, err := tx.find(name, key)
	if err != nil {
		return err
	}
	if err := tx.put(r, s, change.Update, row); err != nil {
		return fmt.Errorf("update %s: %w", name, err)
	}
	return nil
}

// Delete removes the row that has a key.
func (tx *Tx) Delete(name string, key table.Row) error {
	r, s, err := tx.find(name, key)
	if err == nil {
		tx.write(r, s, change.Delete, nil)
	}
	return err
}

// Truncate removes every row.
func (tx *Tx) Truncate(name string) error {
	r, err := tx.database.table(name)
	if err != nil {
		return err
	}
	slots, byKey := r.slots, r.byKey
	r.slots, r.byKey = nil, map[string]*slot{}
	tx.undo = append(tx.undo, func() { r.slots, r.byKey = slots, byKey })
	tx.events = append(tx.events, capture.Event{Shape: r.shape, Transaction: tx.transaction, Op: change.Truncate})
	return nil
}

func (tx *Tx) find(name string, key table.Row) (*relation, *slot, error) {
	r, err := tx.database.table(name)
	if err != nil {
		return nil, nil, err
	}
	s := r.byKey[keyText(key)]
	if s == nil {
		return nil, nil, fmt.Errorf("table %s: %w %s", name, ErrNoRow, keyText(key))
	}
	return r, s, nil
}

func (tx *Tx) put(r *relation, s *slot, op change.Op, row table.Row) error {
	if err := r.check(row); err != nil {
		return err
	}
	if other := r.byKey[r.keyOf(row)]; other != nil && other != s {
		return fmt.Errorf("%w %s", ErrDuplicate, r.keyOf(row))
	}
	tx.write(r, s, op, slices.Clone(row))
	return nil
}

func (tx *Tx) write(r *relation, s *slot, op change.Op, row table.Row) {
	before := s.row
	r.set(s, row)
	tx.undo = append(tx.undo, func() { r.set(s, before) })
	tx.events = append(tx.events, capture.Event{Shape: r.shape, Transaction: tx.transaction, Op: op, Row: row, Before: before})
}
