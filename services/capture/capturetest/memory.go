package capturetest

import (
	"errors"

	"example.com/sluice/internal/change"
	"example.com/sluice/internal/table"
	"example.com/sluice/services/capture/memory"
)

// Memory is the [Database] in memory, for tests of what does not depend on the source.
type Memory struct{ *memory.Database }

// NewMemory returns an empty one.
func NewMemory() Memory { return Memory{memory.New("shop")} }

// Create implements Database.
func (m Memory) Create(name string, keyed bool) error {
	if keyed {
		return m.CreateTable(name, Columns, "id")
	}
	return m.CreateTable(name, Columns)
}

var errRollback = errors.New("rolled back")

// Transact implements Database.
func (m Memory) Transact(commit bool, steps ...Step) error {
	err := m.Database.Transact(func(tx *memory.Tx) (err error) {
		for _, step := range steps {
			switch key := (table.Row{table.Int64(step.ID)}); step.Op {
			case change.Create:
				err = tx.Insert(step.Table, step.Row)
			case change.Update:
				err = tx.Update(step.Table, key, step.Row)
			case change.Delete:
				err = tx.Delete(step.Table, key)
			default:
				err = tx.Truncate(step.Table)
			}
			if err != nil {
				return err
			}
		}
		if !commit {
			return errRollback
		}
		return nil
	})
	if errors.Is(err, errRollback) {
		return nil
	}
	return err
}

// PurgeLog implements Database.
func (m Memory) PurgeLog() error {
	m.Database.PurgeLog()
	return nil
}
