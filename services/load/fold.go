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
	// history says that every change also goes to the table's history, in which seq is the last number.
	history bool
	seq     int64
	batch   *batch
	parts   []*segment
	// rowBytes is how long the table's rows are taken to be.
	rowBytes int
}

// segment is what will become one write to the table.
type segment struct {
	// emptied says that the table's earlier rows go, and truncation notes that in its history.
	emptied    bool
	truncation *warehouse.Write
	stage      warehouse.Stage // nil until there are rows
	contents
	// keys holds the hashes of the stage's keys, or is nil once there are too many.
	// To take a key for present costs only a further write.
	keys map[uint64]struct{}
}

func (p *segment) mayHave(key string) bool {
	_, has := p.keys[maphash.String(keySeed, key)]
	return has || p.keys == nil
}

func newFold(w *writer, t *target) *fold { return &fold{writer: w, target: t, batch: newBatch(t)} }

func (f *fold) add(ctx context.Context, c change.Change) error {
	if c.Op == change.Truncate && !f.history {
		f.empty()
		return nil
	}
	// The two halves of a key change stay in one batch, which alone remembers the deleted row.
	if c.Op == change.Truncate || f.full() && c.OldKey == nil {
		if err := f.flush(ctx); err != nil {
			return err
		}
	}
	f.seq++
	if c.Op == change.Truncate {
		f.begin(&segment{emptied: true, truncation: new(truncation(f.target.Name, f.seq, c.Committed))})
	} else {
		f.batch.add(f.seq, c, f.history)
	}
	return nil
}

// hasLongRows reports whether an embedded warehouse is to get a write for each batch.
func (f *fold) hasLongRows() bool {
	_, metered := f.writer.Warehouse.(warehouse.Metered)
	return f.rowBytes >= warehouse.LongRowBytes && !metered
}

// full also counts what a write will read of the table: the rows that it replaces, and the values that they keep.
func (f *fold) full() bool {
	return f.batch.size >= f.writer.BatchBytes || f.hasLongRows() && len(f.batch.entries)*f.rowBytes >= f.writer.BatchBytes
}

// measure moves rowBytes towards the batch's rows, by their number. Those that lack values tell nothing.
func (f *fold) measure(b *batch) {
	const memory = 100 // rows
	bytes, rows := 0, 0
	for _, e := range b.entries {
		if !e.deleted && len(e.kept) == 0 {
			bytes, rows = bytes+e.size, rows+1
		}
	}
	if f.rowBytes == 0 && rows > 0 {
		f.rowBytes = bytes / rows
	}
	f.rowBytes = (f.rowBytes*memory + bytes) / (memory + rows)
}

// empty forgets all changes so far, and the table's rows.
func (f *fold) empty() {
	f.parts, f.batch = nil, newBatch(f.target)
	f.begin(&segment{emptied: true})
}

func (f *fold) begin(p *segment) {
	if len(f.parts) > 0 {
		f.parts[len(f.parts)-1].keys = nil
	}
	p.keys = map[uint64]struct{}{}
	f.parts = append(f.parts, p)
}

// flush stages the batch, and starts another.
func (f *fold) flush(ctx context.Context) (err error) {
	b := f.batch
	if len(b.entries) == 0 {
		return nil
	}
	f.batch = newBatch(f.target)
	if b.size >= f.writer.BatchBytes { // so the next is likely to fill too
		f.batch.byKey = make(map[string]int, len(b.byKey))
	}
	f.measure(b)
	if len(f.parts) == 0 {
		f.begin(&segment{})
	} else if last := f.parts[len(f.parts)-1]; last.stage != nil && f.hasLongRows() || slices.ContainsFunc(b.borrowed, last.mayHave) {
		f.begin(&segment{})
	}
	p := f.parts[len(f.parts)-1]
	if p.stage == nil {
		if p.stage, err = f.writer.stage(ctx, f.target.Name, f.target.staged); err != nil {
			return err
		}
	}
	rows, keeps := b.rows()
	p.keeps = p.keeps || keeps
	p.repeats = p.repeats || len(b.entries) > len(b.byKey)
	for key := range b.byKey {
		p.repeats = p.repeats || p.mayHave(key)
		if p.keys != nil {
			p.keys[maphash.String(keySeed, key)] = struct{}{}
		}
	}
	if len(p.keys) > trackedKeys {
		p.keys = nil
	}
	err = p.stage.Append(ctx, rows)
	if bad, ok := errors.AsType[*warehouse.ValueError](err); ok {
		return &hold{
			row: "the row with key " + f.target.describeKey(rows[bad.Row]) + ": ", cause: bad,
			remedy: "mend the value in the source or list the column under as_string, then ",
		}
	} else if err != nil {
		return fmt.Errorf("stage rows for %s: %w", f.target.Name, err)
	}
	return nil
}

// writes ends the fold.
func (f *fold) writes(ctx context.Context) (writes []warehouse.Write, err error) {
	if err := f.flush(ctx); err != nil {
		return nil, err
	}
	for _, p := range f.parts {
		if p.truncation != nil {
			writes = append(writes, *p.truncation)
		}
		if p.stage != nil && f.history {
			history, err := f.target.writeHistory(p.contents, p.stage.Name())
			if err != nil {
				return nil, err
			}
			writes = append(writes, history)
		}
		write := warehouse.Write{Table: f.target.Name}
		if p.stage != nil {
			if write, err = f.target.write(p.contents, p.stage.Name()); err != nil {
				return nil, err
			}
		}
		if p.emptied {
			write.Scope = warehouse.Scope{Everything: true}
		}
		writes = append(writes, write)
	}
	return writes, nil
}
