package capturetest

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"time"

	"example.com/sluice/services/capture"
)

// LongText returns so many characters that do not compress, which a database may then store apart from their row.
func LongText(seed int64, length int) string {
	var text strings.Builder
	for i := 0; text.Len() < length; i++ {
		fmt.Fprintf(&text, "%x", sha256.Sum256(fmt.Append(nil, seed, i)))
	}
	return text.String()[:length]
}

// startBank writes in the background. Each transaction keeps the accounts' sum equal to the ledger's,
// which the replica checks at every cut.
func (t *trial) startBank(size int64) (stop func()) {
	t.AtCut = func() error {
		balance, ok := t.Sum(accounts, "amount")
		booked, alsoOK := t.Sum(ledger, "amount")
		if ok != alsoOK || balance != booked {
			return fmt.Errorf("the accounts sum to %d (whole: %t), and the ledger to %d (whole: %t)", balance, ok, booked, alsoOK)
		}
		return nil
	}
	t.fill(accounts, size)
	t.fill(ledger, size)
	type account struct {
		id, amount int64
		note       string
	}
	all, unused, random := make([]account, size), size, rand.New(rand.NewPCG(1, 2))
	for i := range all {
		all[i] = account{id: int64(i) + 1, note: "first"}
	}
	return t.Repeat(func() error {
		time.Sleep(5 * time.Millisecond)
		var steps []Step
		for range 1 + random.IntN(4) {
			a, amount := &all[random.IntN(len(all))], random.Int64N(200)-100
			id := a.id
			a.amount += amount
			if random.IntN(5) == 0 { // to either end of the keys
				unused++
				a.id = unused * (1 - 2*random.Int64N(2))
			}
			if random.IntN(20) == 0 {
				a.note = LongText(amount, 3000)
			}
			if next := row(a.id, a.amount, a.note); random.IntN(10) == 0 {
				steps = append(steps, remove(id), insert(accounts, next))
			} else {
				steps = append(steps, update(id, next))
			}
			steps = append(steps, insert(ledger, row(0, amount, "entry")))
		}
		return t.db.Transact(true, steps...)
	})
}

func snapshotsUnderWrites(t *trial) {
	stop := t.startBank(400)
	t.Config.ChunkRows = 40
	running := t.Start()
	running.Sync()
	for _, name := range []string{accounts, ledger, ledger} {
		earlier := t.SnapshotID(name)
		t.Request(name)
		running.Sync()
		if t.SnapshotID(name) == earlier {
			t.Errorf("table %s was not read again", name)
		}
	}
	stop()
	running.Sync()
	t.equal(accounts, ledger)
	running.Stop()
}

func crashes(t *trial) {
	stop := t.startBank(400)
	random := rand.New(rand.NewPCG(3, 4))
	for round := range 20 {
		// Short lives end in the start and the snapshots, and long ones in the stream.
		fuse := &atomic.Int64{}
		fuse.Store(int64(round) + random.Int64N(int64(1+round*round)))
		t.Config.Open = func(ctx context.Context) (capture.Source, error) {
			source, err := t.db.Open(ctx)
			return doomed{source, fuse}, err
		}
		if err := t.Start().Wait(); !errors.Is(err, errCrash) {
			t.Fatalf("round %d ended with %v", round, err)
		}
		if round == 15 {
			t.Request("")
		}
	}
	t.Config.Open = t.db.Open
	t.Sync()
	stop()
	t.Sync()
	t.equal(accounts, ledger)
}

var errCrash = errors.New("the planned crash")

// doomed is a source that fails after so many steps. The step that fails has happened, but its reply is lost.
type doomed struct {
	capture.Source
	fuse *atomic.Int64
}

func (d doomed) burn(steps int64, err error) error {
	if d.fuse.Add(-steps) < 0 {
		return errCrash
	}
	return err
}

func (d doomed) Attach(ctx context.Context, reader capture.Reader, resume string) (capture.Boundary, error) {
	boundary, err := d.Source.Attach(ctx, reader, resume)
	return boundary, d.burn(1, err)
}

func (d doomed) Watch(ctx context.Context, tables []capture.TableName) (bool, error) {
	altered, err := d.Source.Watch(ctx, tables)
	return altered, d.burn(1, err)
}

func (d doomed) ReadChunk(ctx context.Context, request capture.ChunkRequest) (capture.Chunk, error) {
	chunk, err := d.Source.ReadChunk(ctx, request)
	return chunk, d.burn(10, err)
}

// Stream burns the fuse slowly, but can end it at any event.
func (d doomed) Stream(ctx context.Context, events chan<- capture.Event) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	inner, ended := make(chan capture.Event), make(chan error)
	go func() { ended <- d.Source.Stream(ctx, inner) }()
	for count := 1; ; count++ {
		select {
		case err := <-ended:
			return err
		case event := <-inner:
			if count%23 == 0 && d.burn(1, nil) != nil {
				cancel()
				return errors.Join(errCrash, <-ended)
			}
			select {
			case events <- event:
			case <-ctx.Done():
			}
		}
	}
}
