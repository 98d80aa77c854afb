package cql

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"example.com/sluice/internal/store"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/testenv"
)

func TestProcessesThatStartTogetherKeepEachOthersRows(t *testing.T) {
	t.Parallel()
	cfg := Config{Hosts: testenv.Cassandra(t), Keyspace: testenv.Keyspace(t), Logger: testenv.Logger(t)}
	column := func(name string) table.Schema { return table.Schema{{Name: name, Type: table.Of(table.KindInt64)}} }
	model := table.Name{Dataset: "core", Table: "spend"}
	want := store.Table{Name: "spend", Model: model, Generation: 1, Key: column("id"), Features: column("n")}
	var keys []table.Row
	var processes errgroup.Group
	for i := range int64(6) {
		key := table.Row{table.Int64(i)}
		keys = append(keys, key)
		processes.Go(func() error {
			s, err := Open(t.Context(), cfg)
			if err != nil {
				return err
			}
			defer s.Close()
			defined, err := s.Define(t.Context(), want, false)
			if err != nil {
				return err
			}
			return s.Apply(t.Context(), defined, []store.Write{{Key: key, Values: key, Stamp: 5}})
		})
	}
	testenv.Must(t, processes.Wait())

	s := mustOpen(t, cfg.Keyspace)
	defer s.Close()
	for i, found := range testenv.Value(s.Get(t.Context(), want, keys)) {
		if found.Stamp != 5 {
			t.Errorf("the row of process %d is lost", i)
		}
	}
	var id string
	const query = `SELECT id FROM system_schema.tables WHERE keyspace_name = ? AND table_name = 'sluice_locks'`
	testenv.Must(t, s.query(t.Context(), query, s.keyspace).Scan(&id))
	if uuid.MustParse(id).Version() != 5 {
		t.Errorf("the lock's table has the id %s, which a node chose", id)
	}

	// One has created a table, and has yet to save its definition.
	other := store.Table{Name: "other", Model: model, Generation: 1, Key: column("id")}
	testenv.Must(t, s.withSchemaLock(t.Context(), func(ctx context.Context) error {
		testenv.Must(t, s.query(ctx, changeStatements(store.Change{Create: true, Table: other})[0]).Exec())
		brief, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
		defer cancel()
		if _, err := s.Define(brief, other, false); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a second definition did not wait: %v", err)
		}
		_, err := s.Define(ctx, want, false) // which changes nothing, and so need not wait
		return err
	}))

	// One has died with the lock.
	const claim = `INSERT INTO sluice_locks (name, holder) VALUES ('schema', 'dead') USING TTL 1`
	testenv.Must(t, s.query(t.Context(), claim).Exec())
	_, err := s.Define(t.Context(), other, false)
	testenv.Must(t, err)
}
