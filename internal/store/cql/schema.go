package cql

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/gocql/gocql"
	"github.com/google/uuid"

	"example.com/sluice/internal/cqldriver"
	"example.com/sluice/internal/drain"
)

// agreementTimeout bounds a wait for the nodes to have one schema, which they never do while one is down and behind.
const agreementTimeout = 5 * time.Second

var errLockLost = errors.New("the lock on the schema could not be renewed in time; try again")

// awaitSchema lets a change that one node has shown reach the others.
func awaitSchema(ctx context.Context, session *gocql.Session) {
	ctx, cancel := context.WithTimeout(ctx, agreementTimeout)
	defer cancel()
	_ = session.AwaitSchemaAgreement(ctx) // a node that is still behind fails its own requests
}

// untilUsable repeats the first use of a keyspace or table, which Cassandra lists a moment before it serves it.
func untilUsable[T any](ctx context.Context, use func() (T, error)) (T, error) {
	pauses := backoff.NewConstantBackOff(100 * time.Millisecond)
	return backoff.Retry(ctx, use, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(agreementTimeout))
}

// awaitChanges gives another process some time to finish the tables that it has begun to create.
func (s *Store) awaitChanges(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, agreementTimeout)
	defer cancel()
	for {
		holders, _ := texts(s.query(ctx, selectHolders)) // the table may be missing, or closed to this role
		if len(holders) == 0 || drain.Sleep(ctx, 100*time.Millisecond) != nil {
			return
		}
	}
}

// ensureLockTable is the one change that is made with no lock. Cassandra gives a table a new id on each node that is
// asked to create it, and loses what was written under all but one. So every process names the same id.
// ScyllaDB orders such statements itself.
func (s *Store) ensureLockTable(ctx context.Context) error {
	columns, err := s.columns(ctx, cqldriver.LockTable)
	if err != nil {
		return err
	}
	if len(columns) == 0 {
		statement := `CREATE TABLE IF NOT EXISTS sluice_locks (name text, holder text, renewed timestamp, PRIMARY KEY (name, holder))` +
			` WITH gc_grace_seconds = 3600`
		if !s.scylla {
			statement += fmt.Sprintf(" AND ID = '%s'", uuid.NewSHA1(uuid.NameSpaceOID, []byte(s.keyspace+"."+cqldriver.LockTable)))
		}
		if err := s.query(ctx, s.withOptions(statement)).Exec(); err != nil {
			return err
		}
	}
	awaitSchema(ctx, s.session)
	return nil
}

// withSchemaLock runs change while no other process changes the keyspace's tables. Whatever was read before it is
// called may be out of date. Its context ends if the lock is lost.
func (s *Store) withSchemaLock(ctx context.Context, change func(context.Context) error) error {
	if err := s.ensureLockTable(ctx); err != nil {
		return err
	}
	lock := schemaLock{store: s, holder: uuid.NewString()}
	defer func() {
		brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = lock.withdraw(brief) // or else its lease ends
	}()
	since, err := lock.acquire(ctx)
	if err != nil {
		return fmt.Errorf("lock the schema: %w", err)
	}
	held, end := context.WithCancelCause(ctx)
	var renewing sync.WaitGroup
	defer renewing.Wait()
	defer end(nil)
	renewing.Go(func() { lock.renew(held, since, func() { end(errLockLost) }) })
	err = change(held)
	if err != nil && errors.Is(context.Cause(held), errLockLost) {
		return errLockLost
	}
	return err
}
