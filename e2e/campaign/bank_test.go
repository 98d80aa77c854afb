package campaign

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	openAccounts = 12
	// keptTransfers is how many transfers the table has. Deleting the older ones reopens their windows.
	keptTransfers = 200
	window        = 5 * time.Second
)

// account is a row of the table accounts, whose Seq numbers the transaction that last changed it.
// Received is the models' sum of its transfers.
type account struct{ ID, Seq, Balance, Received int64 }

// transaction moves an amount from one account to another, logs a transfer and deletes an old one. The payer may get a
// new id, and its old one is never used again.
type transaction struct {
	sent, acknowledged time.Time
	// madeAt is the time in the transfer's row.
	madeAt        time.Time
	payee, amount int64
	// accounts is the table after the transaction, in no order.
	accounts [openAccounts]account
}

// bank writes to PostgreSQL, one transaction at a time. So the number of the last one gives the state of every table.
type bank struct {
	*system
	random *rand.Rand
	conn   *pgx.Conn

	mu sync.Mutex
	// ledger has every transaction that has been sent, from 1. Only the last may lack an acknowledgement.
	ledger []transaction
	// windows lists the transfers by the second at which their window ends.
	windows map[int64][]int64
	// lastID is the highest that an account has had.
	lastID    int64
	sightings []sighting
}

func (s *system) inPostgres(ctx context.Context, use func(*pgx.Conn) error) error {
	conn, err := pgx.Connect(ctx, postgresURL(s.servers["postgres"][0].address))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return use(conn)
}

func (s *system) execPostgres(ctx context.Context, statements string) error {
	return s.inPostgres(ctx, func(conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, statements)
		return err
	})
}

func createBank(t testing.TB, s *system) {
	must(t, s.execPostgres(t.Context(), fmt.Sprintf(`
		CREATE TABLE accounts (id bigint PRIMARY KEY, seq bigint, balance bigint);
		CREATE TABLE transfers (n bigint PRIMARY KEY, account bigint, amount bigint, made_at timestamptz);
		CREATE TABLE prices (id bigint PRIMARY KEY, price numeric(10, 2), note text);
		INSERT INTO accounts SELECT generate_series(1, %d), 0, 0`, openAccounts)))
}

func newBank(s *system, random *rand.Rand) *bank {
	first := transaction{sent: time.Now(), acknowledged: time.Now()}
	for i := range first.accounts {
		first.accounts[i].ID = int64(i + 1)
	}
	return &bank{system: s, random: random, ledger: []transaction{first}, windows: map[int64][]int64{}, lastID: openAccounts}
}

// last is the number of the latest transaction that has been sent. The caller holds mu.
func (b *bank) last() int64 { return int64(len(b.ledger) - 1) }

// step makes a transfer, and dates some of them in a window that has run already.
func (b *bank) step(ctx context.Context) error {
	at := time.Now()
	if late := at.Add(-2 * window); b.random.IntN(20) == 0 && late.After(b.ledger[min(1, len(b.ledger)-1)].sent.Add(window)) {
		at = late
	}
	return b.transfer(ctx, at)
}

// transfer returns once PostgreSQL is known to have the transaction.
func (b *bank) transfer(ctx context.Context, at time.Time) error {
	n, statements := b.plan(at)
	err := persist(ctx, func() (err error) {
		if b.conn == nil || b.conn.IsClosed() {
			if b.conn, err = pgx.Connect(ctx, postgresURL(b.servers["postgres"][0].address)); err != nil {
				return err
			}
		}
		_, err = b.conn.Exec(ctx, statements)
		if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.ConstraintName == "transfers_pkey" {
			return nil // an earlier try was committed
		}
		return err
	})
	if err == nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.ledger[n].acknowledged = time.Now()
	}
	return err
}

// plan adds the next transaction to the ledger.
func (b *bank) plan(at time.Time) (n int64, statements string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	n = b.last() + 1
	tx, order := transaction{sent: time.Now(), amount: 1 + b.random.Int64N(1000), accounts: b.ledger[n-1].accounts}, b.random.Perm(openAccounts)
	tx.madeAt = at.Truncate(time.Microsecond)
	payer, payee := &tx.accounts[order[0]], &tx.accounts[order[1]]
	payer.Seq, payer.Balance, payee.Seq, payee.Balance, tx.payee = n, payer.Balance-tx.amount, n, payee.Balance+tx.amount, payee.ID
	oldID := payer.ID
	if b.random.IntN(10) == 0 {
		b.lastID++
		payer.ID = b.lastID
	}
	end := at.Truncate(window).Add(window).Unix()
	b.ledger, b.windows[end] = append(b.ledger, tx), append(b.windows[end], n)
	return n, fmt.Sprintf(`INSERT INTO transfers VALUES (%[1]d, %[2]d, %[3]d, '%[4]s');
		UPDATE accounts SET seq = %[1]d, balance = balance + %[3]d WHERE id = %[2]d;
		UPDATE accounts SET seq = %[1]d, balance = balance - %[3]d, id = %[5]d WHERE id = %[6]d;
		DELETE FROM transfers WHERE n = %[7]d`,
		n, tx.payee, tx.amount, tx.madeAt.Format(time.RFC3339Nano), payer.ID, oldID, n-keptTransfers)
}
