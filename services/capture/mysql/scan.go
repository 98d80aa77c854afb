package mysql

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	protocol "github.com/go-mysql-org/go-mysql/mysql"

	"example.com/sluice/services/capture"
)

// scan reads a table with no key in one query, taking rows only as they are asked for.
type scan struct {
	table  string
	layout *layout
	rows   *packets
	// head is the commit position below which its moment sees every change to the table, and from which it sees none.
	head uint64
}

// The table's writers wait while the lock is asked for, so it is asked for briefly and seldom.
const (
	lockPatience = 100 * time.Millisecond
	lockInterval = time.Second
)

var errBusy = fmt.Errorf("%w: it has no key, and a transaction that writes to it is still open", capture.ErrNotYet)

func (k *chunker) readScan(ctx context.Context, r *relation, request capture.ChunkRequest) (capture.Chunk, error) {
	if request.After == "" {
		if err := k.beginScan(ctx, r); err != nil {
			return capture.Chunk{}, err
		}
	}
	head := k.scan.head
	chunk := capture.Chunk{Cursor: "scan", Saw: func(t *capture.Transaction) bool { return t.Commit < head }}
	_, err := k.scan.layout.collect(&k.arena, k.scan.rows, &chunk, request)
	if err == nil && chunk.Last {
		k.scan, err = nil, k.conn.exec("ROLLBACK")
	}
	return chunk, err
}

func (k *chunker) beginScan(ctx context.Context, r *relation) error {
	s, sc := k.source, &scan{table: r.name}
	// MySQL cannot tell where in the log a transaction's moment lies, unless no write to the table is under way.
	err := k.whileLocked(ctx, r, func() (err error) {
		if err = k.conn.exec("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY", s.pin(r)); err == nil {
			sc.head, err = s.Head(ctx)
		}
		return err
	})
	if err != nil {
		return err
	}
	if sc.layout, err = k.pinnedLayout(ctx, r); err != nil {
		return err
	}
	sc.rows, err = k.conn.rows("SELECT " + strings.Join(sc.layout.selected(), ", ") + " FROM " + s.quoted(r))
	k.scan = sc
	return err
}

// whileLocked makes a call while another connection keeps writers from a table.
func (k *chunker) whileLocked(ctx context.Context, r *relation, call func() error) error {
	if time.Now().Before(k.nextLock) {
		return errBusy
	}
	c, err := k.source.connectBriefly(ctx)
	if err != nil {
		return err
	}
	defer c.close()
	return c.during(ctx, func() error {
		// The server's own patience cannot be set below a second.
		killed, kill := make(chan error, 1), fmt.Sprint("KILL QUERY ", c.client.GetConnectionID())
		timer := time.AfterFunc(lockPatience, func() { killed <- k.conn.exec(kill) })
		err := c.exec("LOCK TABLES " + k.source.quoted(r) + " READ")
		if !timer.Stop() {
			k.nextLock = time.Now().Add(lockInterval)
			return errors.Join(errBusy, <-killed)
		} else if err != nil {
			return err
		}
		if err := call(); err != nil {
			return err
		}
		return c.exec("UNLOCK TABLES")
	})
}

// mayLock asks to lock a table that is not there, since the right is checked first.
func mayLock(c *conn) (bool, error) {
	switch err := c.exec("LOCK TABLES `sluice: no such table` READ"); {
	case err == nil:
		return true, c.exec("UNLOCK TABLES")
	case hasCode(err, protocol.ER_NO_SUCH_TABLE, protocol.ER_TABLEACCESS_DENIED_ERROR):
		return true, nil
	case denied(err):
		return false, nil
	default:
		return false, err
	}
}
