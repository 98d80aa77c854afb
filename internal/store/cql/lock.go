package cql

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/gocql/gocql"

	"example.com/sluice/internal/drain"
)

// lockLease is how long a process that has died holds up the others' changes of schema.
const lockLease = 15 * time.Second

const selectHolders = `SELECT holder FROM sluice_locks WHERE name = 'schema'`

// schemaLock is held by a process that has written its claim and then read no other. Of two that claim at once, at
// least one reads the other's, since quorums overlap. It needs no lightweight transaction, which tablets may refuse.
type schemaLock struct {
	store  *Store
	holder string
}

// acquire returns when the winning claim was sent.
func (l schemaLock) acquire(ctx context.Context) (time.Time, error) {
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		since := time.Now()
		won, err := untilUsable(ctx, func() (bool, error) { return l.try(ctx) })
		if won || err != nil {
			return since, err
		}
		if err := drain.Sleep(ctx, rand.N(pause)); err != nil {
			return since, err
		}
	}
}

func (l schemaLock) try(ctx context.Context) (won bool, err error) {
	if err := l.claim(ctx); err != nil {
		return false, err
	}
	var holders []string
	err = l.atQuorum(l.store.query(ctx, selectHolders), func(q *gocql.Query) (err error) {
		holders, err = texts(q)
		return err
	})
	if err != nil {
		return false, err
	}
	if slices.Equal(holders, []string{l.holder}) {
		return true, nil
	}
	return false, l.withdraw(ctx)
}

// renew keeps the claim until ctx ends, and calls lost before it can expire. A TTL may end a second early.
func (l schemaLock) renew(ctx context.Context, since time.Time, lost func()) {
	const safe = lockLease - 2*time.Second
	expiry := time.AfterFunc(safe-time.Since(since), lost)
	defer expiry.Stop()
	for drain.Sleep(ctx, lockLease/5) == nil {
		sent := time.Now()
		if l.claim(ctx) == nil {
			expiry.Reset(safe - time.Since(sent))
		}
	}
}

func (l schemaLock) claim(ctx context.Context) error {
	const insert = `INSERT INTO sluice_locks (name, holder, renewed) VALUES ('schema', ?, ?) USING TTL ?`
	now := time.Now()
	query := l.store.query(ctx, insert, l.holder, now, int(lockLease.Seconds()))
	return l.atQuorum(query.WithTimestamp(now.UnixMicro()), (*gocql.Query).Exec)
}

func (l schemaLock) withdraw(ctx context.Context) error {
	query := l.store.query(ctx, `DELETE FROM sluice_locks WHERE name = 'schema' AND holder = ?`, l.holder)
	return l.atQuorum(query.WithTimestamp(time.Now().UnixMicro()), (*gocql.Query).Exec)
}

// atQuorum asks a quorum of all datacenters. If too few replicas are up, the store's own consistency has to do.
func (schemaLock) atQuorum(query *gocql.Query, run func(*gocql.Query) error) error {
	configured := query.GetConsistency()
	err := run(query.Consistency(gocql.Quorum))
	if _, tooFew := errors.AsType[*gocql.RequestErrUnavailable](err); tooFew && configured != gocql.Quorum {
		return run(query.Consistency(configured))
	}
	return err
}
