package load

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"

	"example.com/sluice/internal/change"
	"example.com/sluice/internal/warehouse"
)

// trackedKeys bounds the memory that a fold spends on knowing which keys its open stage has.
const trackedKeys = 1 << 19

var keySeed = maphash.MakeSeed()

// fold turns any number of a table's changes, given in order, into the writes of one commit.
//
// Batches are appended to one stage, whose query takes each key's last change. That query reads
// unchanged columns from the table as it was before the write. So a batch that takes them from a key
// which the stage already has must begin a new stage, and with it a new write.
type fold struct {
	writer *writer
	target *target
	batch  *batch
	seq    int64
	// emptied says that the table's earlier rows go.
	emptied bool
	parts   []*part
}

// part is one stage and the write that it will become.
type part struct {
	stage warehouse.Stage
	contents
	// keys holds the hashes of the stage's keys, or is nil once there are too many.
	// To take a key for present costs only a further write.
	keys map[uint64]struct{}
}

func (p *part) mayHave(key string) bool {
	_, has := p.keys[maphash.String(keySeed, key)]
	return has || p.keys == nil
}

func newFold(w *writer, t *target) *fold { return &fold{writer: w, target: t, batch: newBatch(t)} }

func (f *fold) add(ctx context.Context, c change.Change) error {
	if c.Op == change.Truncate {
		f.empty()
		return nil
	}
	// The two halves of a key change stay in one batch, which alone remembers the deleted row.
	if f.batch.size >= f.writer.BatchBytes && c.OldKey == nil {
		if err := f.flush(ctx); err != nil {
			return err
		}
	}
	f.seq++
	f.batch.add(f.seq, c)
	return nil
}

func (f *fold) empty() { f.emptied, f.parts, f.batch = true, nil, newBatch(f.target) }

// flush stages the batch, and starts another.
func (f *fold) flush(ctx context.Context) error {
	full := f.batch
	f.batch = newBatch(f.target)
	p, err := f.append(ctx, full)
	if err != nil || p.keys == nil {
		return err
	}
	for key := range full.byKey {
		p.keys[maphash.String(keySeed, key)] = struct{}{}
	}
	if len(p.keys) > trackedKeys {
		p.keys = nil
	}
	return nil
}

func (f *fold) append(ctx context.Context, b *batch) (*part, error) {
	var p *part
	if len(f.parts) > 0 {
		p = f.parts[len(f.parts)-1]
	}
	if p != nil && !slices.ContainsFunc(b.borrowed, p.mayHave) {
		p.repeats = true
	} else {
		stage, err := f.writer.stage(ctx, f.target.Name, f.target.staged)
		if err != nil {
			return nil, err
		}
		if p != nil {
			p.keys = nil
		}
		p = &part{stage: stage, keys: map[uint64]struct{}{}}
		f.parts = append(f.parts, p)
	}
	rows, keeps := b.rows()
	p.keeps = p.keeps || keeps
	err := p.stage.Append(ctx, rows)
	if bad, ok := errors.AsType[*warehouse.ValueError](err); ok {
		return nil, &hold{
			cause:  fmt.Errorf("the row with key %s: %w", f.target.describeKey(rows[bad.Row]), bad),
			remedy: "mend the value in the source or list the column under as_string, then ",
		}
	} else if err != nil {
		return nil, fmt.Errorf("stage rows for %s: %w", f.target.Name, err)
	}
	return p, nil
}

// writes ends the fold.
func (f *fold) writes(ctx context.Context) ([]warehouse.Write, error) {
	if len(f.batch.entries) > 0 {
		if _, err := f.append(ctx, f.batch); err != nil {
			return nil, err
		}
	}
	var writes []warehouse.Write
	for _, p := range f.parts {
		write, err := f.target.write(p.stage.Name(), p.contents)
		if err != nil {
			return nil, err
		}
		writes = append(writes, write)
	}
	if f.emptied {
		if len(writes) == 0 {
			writes = []warehouse.Write{{Table: f.target.Name}}
		}
		writes[0].Scope = warehouse.Scope{Everything: true}
	}
	return writes, nil
}
