package migrate

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/gocql/gocql"
	"golang.org/x/sync/errgroup"

	"example.com/sluice/internal/drain"
	"example.com/sluice/internal/migration"
)

// A batch has rows of one partition, which a cluster applies as one write. An entry is never divided.
const batchStatements, batchBytes = 100, 64 << 10

func (j *job) writer() writer { return writer{j.theirs.name, j.from, j.keyspace, j.target.scylla} }

func (j *job) send(ctx context.Context, statements []statement) error {
	if len(statements) == 0 {
		return nil
	}
	if len(statements) == 1 {
		return j.target.exec(ctx, string(statements[0].text), statements[0].args...)
	}
	batch := j.target.session.NewBatch(gocql.UnloggedBatch).WithContext(ctx)
	batch.Entries = make([]gocql.BatchEntry, 0, len(statements))
	text := ""
	for _, s := range statements {
		if string(s.text) != text {
			text = string(s.text)
		}
		batch.Query(text, s.args...)
	}
	return j.target.insist(ctx, never, func() error { return j.target.session.ExecuteBatch(batch) })
}

func (j *job) write(ctx context.Context, entries []*entry) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(requestsPerWorker)
	w, partitionKeys, room := j.writer(), j.from.partitionKeys, 1
	for len(entries) > 0 && ctx.Err() == nil {
		batch, rest := make([]statement, 0, room), entries
		partition, size := entries[0].keys[:partitionKeys], 0
		for len(entries) > 0 && len(batch) < batchStatements && size < batchBytes && sameKeys(partition, entries[0].keys[:partitionKeys]) {
			before := len(batch)
			batch, entries = w.copying(batch, entries[0]), entries[1:]
			for _, s := range batch[before:] {
				size += s.size
			}
		}
		room = len(batch)
		sent := rest[:len(rest)-len(entries)]
		group.Go(func() error {
			err := j.send(ctx, batch)
			if hopeless(err) {
				return j.blame(ctx, sent, err)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil || len(entries) == 0 {
		return err
	}
	return context.Cause(ctx)
}

// blame names a row of a write that the target has refused. It is the one with the latest write time, since ScyllaDB
// refuses a time that is days ahead.
func (j *job) blame(ctx context.Context, entries []*entry, refusal error) error {
	latest, written := entries[0], int64(math.MinInt64)
	for _, e := range entries {
		for _, c := range e.cells {
			if c.written > written {
				latest, written = e, c.written
			}
		}
	}
	name, _ := j.ours.nameEntry(ctx, latest.keys) // it falls back on the key's bytes
	return fmt.Errorf("write %s: %w", name, refusal)
}

// copy saves its place after each page, so also within a partition.
func (j *job) copy(ctx context.Context, s *span) error {
	c := &cursor{side: j.ours, low: s.Low, high: s.High, state: s.State, rows: s.firstPage()}
	for !c.done {
		entries, err := j.next(ctx, c)
		at := s.At
		if len(entries) > 0 {
			at = entries[len(entries)-1].token - 1
		}
		var found migration.Tally
		if err == nil {
			entries, err = j.acceptable(ctx, entries, &found)
		}
		if err == nil {
			err = j.write(ctx, entries)
		}
		if err == nil {
			err = j.readBack(ctx, entries, s.Rows == 0, &found)
		}
		if err != nil {
			return err
		}
		found.Rows, s.At, s.State, s.Done = j.count(entries), at, c.state, c.done
		s.Add(found)
		if err := j.save(ctx, s, found.Rows); err != nil {
			return err
		}
	}
	return nil
}

// count leaves out the static cells of partitions, which come again in each page.
func (j *job) count(entries []*entry) (rows int64) {
	for _, e := range entries {
		if len(e.keys) == len(j.from.keys) {
			rows++
		}
	}
	return rows
}

// next reads a page of the source within the cap on the rate.
func (j *job) next(ctx context.Context, c *cursor) ([]*entry, error) {
	most := mostPageRows
	if j.Rate > 0 {
		most = max(1, j.Rate/j.Workers/2)
	}
	entries, err := c.next(ctx, most)
	if err == nil {
		err = drain.Sleep(ctx, j.rows.ReserveN(time.Now(), int(j.count(entries))).Delay())
	}
	return entries, err
}

// readBack compares a sample of what was written, which takes in the first entry of every span.
func (j *job) readBack(ctx context.Context, entries []*entry, first bool, found *migration.Tally) error {
	var suspects [][]raw
	for i, e := range entries {
		if rand.Float64() >= j.Sample && (!first || i > 0) {
			continue
		}
		copied, err := j.theirs.lookUp(ctx, e.keys)
		if err != nil {
			return err
		}
		if found.Compared += j.count(entries[i : i+1]); len(j.differences(e, copied)) > 0 {
			suspects = append(suspects, slices.Clone(e.keys))
		}
	}
	return j.settle(ctx, suspects, found)
}
