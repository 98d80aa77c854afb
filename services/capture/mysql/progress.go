package mysql

import (
	"context"
	"fmt"
	"sync"
	"time"

	"example.com/sluice/services/capture"
)

// progress is the transactions that a chunk must see. The server sends one as soon as it is in the log, but shows it
// to queries only later: much later if it waits for a semisynchronous replica.
type progress struct {
	mu    sync.Mutex
	gtids []byte
	// last is the unshifted position at which the last one begins.
	last uint64
}

func (p *progress) reach(at *place, read gtids) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.gtids, p.last = read.append(p.gtids[:0]), position(0, at.anchor.File, at.anchor.Offset)
}

// streamedPatience is how long one call waits for them.
const streamedPatience = 100 * time.Millisecond

// awaitStreamed returns once every later query sees what has been streamed, or else ErrNotYet.
func (s *source) awaitStreamed(ctx context.Context, c *conn) error {
	s.streamed.mu.Lock()
	gtids, last := string(s.streamed.gtids), s.streamed.last
	s.streamed.mu.Unlock()
	for began := time.Now(); gtids != "" && ctx.Err() == nil; time.Sleep(time.Millisecond) {
		if seen, err := sees(c, gtids, last); seen || err != nil {
			return err
		}
		if time.Since(began) > streamedPatience {
			return fmt.Errorf("%w: a transaction that is in the log has yet to be committed", capture.ErrNotYet)
		}
	}
	return ctx.Err()
}

func sees(c *conn, gtids string, last uint64) (bool, error) {
	if !c.mariaDB {
		seen, err := c.value("SELECT GTID_SUBSET(" + literal(gtids) + ", @@global.gtid_executed)")
		return seen == "1", err
	}
	rows, err := c.query(`SHOW STATUS LIKE 'binlog\_snapshot\_%'`) // the file, then the offset
	if err != nil {
		return false, err
	} else if len(rows) < 2 {
		return false, errNoLog
	}
	return position(0, fileNumber(rows[0][1]), uint64(number(rows[1][1]))) > last, nil
}
