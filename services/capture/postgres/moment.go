package postgres

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5"
)

// moment is what PostgreSQL calls a snapshot: the set of transactions that a query sees.
type moment struct {
	text string
	// next is the first transaction id that had not ended, beyond which none had. open lists the lower ones that had not.
	next uint32
	open []uint32
}

func readMoment(ctx context.Context, conn *pgx.Conn) (moment, error) {
	var text string
	if err := conn.QueryRow(ctx, "SELECT pg_current_snapshot()::text").Scan(&text); err != nil {
		return moment{}, err
	}
	return parseMoment(text)
}

// parseMoment reads XMIN:XMAX:XID,XID... It keeps the 32 bits of each id that the log has.
func parseMoment(text string) (moment, error) {
	var ids []uint32
	for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ':' || r == ',' }) {
		id, err := strconv.ParseUint(field, 10, 64)
		if err != nil {
			return moment{}, fmt.Errorf("read the snapshot %q: %w", text, err)
		}
		ids = append(ids, uint32(id))
	}
	if len(ids) < 2 {
		return moment{}, fmt.Errorf("read the snapshot %q: it has no bounds", text)
	}
	return moment{text: text, next: ids[1], open: ids[2:]}, nil
}

// sees reports whether a transaction had ended. Ids wrap around.
func (m moment) sees(id uint32) bool { return int32(id-m.next) < 0 && !slices.Contains(m.open, id) }

// pending holds the transactions that the next chunk must see. A transaction is streamed once its commit is on disk,
// but shows to queries only later: much later if it waits for a synchronous standby.
type pending struct {
	mu  sync.Mutex
	ids []uint32
}

func (p *pending) add(ids ...uint32) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ids = append(p.ids, ids...)
}

func (p *pending) list() []uint32 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.ids)
}

// forget drops what a moment sees, as all later ones will.
func (p *pending) forget(m moment) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ids = slices.DeleteFunc(p.ids, m.sees)
}

const writersQuery = `
WITH locks AS MATERIALIZED (SELECT * FROM pg_locks WHERE granted)
SELECT ARRAY(SELECT own.transactionid::text::oid FROM locks held JOIN locks own USING (virtualtransaction)
	WHERE held.relation = ANY($1) AND held.database = (SELECT oid FROM pg_database WHERE datname = current_database())
		AND held.mode IN ('RowExclusiveLock', 'AccessExclusiveLock') AND own.locktype = 'transactionid' AND own.mode = 'ExclusiveLock')`

// settle, before a table's first chunk, makes pending the transactions that are writing to it. They may have done so
// before it was published, or have been streamed by an earlier process.
func (s *source) settle(ctx context.Context, r *relation) error {
	if s.settled[r.Membership] {
		return nil
	}
	var writers []uint32
	if err := s.conn.QueryRow(ctx, writersQuery, r.storeOIDs()).Scan(&writers); err != nil {
		return err
	}
	s.pending.add(writers...)
	s.settled[r.Membership] = true
	return nil
}
