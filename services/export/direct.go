package export

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"example.com/sluice/internal/avro"
	"example.com/sluice/internal/drain"
	"example.com/sluice/internal/erasure"
	"example.com/sluice/internal/event"
	"example.com/sluice/internal/feature"
	"example.com/sluice/internal/kafka"
	"example.com/sluice/internal/store"
	"example.com/sluice/internal/stored"
	"example.com/sluice/topics"
)

// Direct is an export straight from Kafka, which needs no warehouse.
//
// Each pass takes all the records that have come since the last, and sends them newest first under falling
// stamps, which it has reserved in a journal. So an entity's newest state reaches the store before any other,
// and a pass can be repeated, or start as far back as Kafka goes, without a row going back in time.
type Direct struct {
	// The Spec's Model is the table that the records are loaded into, if they are.
	// A captured table has its own key, and needs no Key.
	Spec
	// Topic and Schema are an event topic's. Without them, Model is a captured table.
	Topic  string
	Schema *avro.Schema
	Codec  event.Codec
	// Foreign says that Topic is the whole name of another's topic.
	Foreign bool
	// CustomPartitioner trusts its producers to keep each key in one partition; see [kafka.CheckOrder].
	CustomPartitioner bool
	// Kept, if set, finds what the warehouse has of an event topic. Only a full export needs it, once events have expired.
	Kept func(context.Context) (Kept, error)
	// Erased has the keys of the subjects whose events are not served, and Subjects the topic's columns that hold such keys.
	Erased   erasure.Set
	Subjects erasure.Columns
	// Request is the latest for a refill.
	Request Request

	Partitions int32
	// UntilIdle makes RunDirect return once it has exported all that Kafka held when it started.
	// It then fails if some rows cannot be served.
	UntilIdle bool

	Kafka    *kafka.Cluster
	Registry avro.Registry
	Logger   *slog.Logger
}

// directProgress is an entry of a direct export's journal.
type directProgress struct {
	Format   int   `json:"format"`
	Reserved int64 `json:"reserved"`
	purpose
	// Sent has the last records that the export's topic has acknowledged.
	Sent kafka.Marks `json:"sent,omitempty"`
	// Place is how far the records have been sent. It is nil until a full export has finished.
	Place *place `json:"place,omitempty"`
	// First is the earliest place in an event topic whose entities the store may have.
	First      *place     `json:"first,omitempty"`
	Unservable Unservable `json:"unservable,omitzero"`
	Skipped    Skipped    `json:"skipped,omitzero"`
}

func (d Direct) journal() *kafka.Journal {
	return d.Kafka.Journal(topics.Exported.Topic(d.Name))
}

func readDirectProgress(entry *kafka.Entry) (directProgress, error) {
	if entry == nil {
		return directProgress{Format: format}, nil
	}
	p, err := stored.Decode[directProgress](entry.Value, format)
	if err != nil {
		return p, fmt.Errorf("read its progress: %w", err)
	}
	if p.Format == 1 {
		p.Unservable.More = p.Skipped.Rows > 0 // which counted those too
		if p.Place != nil {
			p.First = &place{Series: p.Place.Series}
		}
	}
	p.Format = format
	return p, nil
}

type directExporter struct {
	Direct
	confirmer
	alarm
	origin   origin
	writer   *kafka.JournalWriter
	progress directProgress
	out      *producer
	sender   sender
	// shaped is the fingerprint of the sender's definition.
	shaped  string
	trimmed time.Time
	// surveyFailed spares each pass a survey that cannot be made.
	surveyFailed bool
}

// RunDirect exports until ctx ends, then finishes its pass and returns nil. After an error, run it again.
func RunDirect(ctx context.Context, d Direct) error {
	d.Logger = d.Logger.With("export", d.Name)
	if err := runDirect(ctx, d); err != nil && ctx.Err() == nil {
		return fmt.Errorf("export %s from %s: %w", d.Name, d.Model, err)
	}
	return nil
}

func runDirect(ctx context.Context, d Direct) error {
	writer, last, err := d.journal().Claim(ctx)
	if err != nil {
		return err
	}
	e := &directExporter{Direct: d, writer: writer}
	e.origin = d.origin(&e.progress)
	defer e.origin.close()
	if e.progress, err = readDirectProgress(last); err != nil {
		return err
	}
	if e.out, err = newProducer(ctx, d.Kafka, d.Name, d.Partitions); err != nil {
		return err
	}
	defer e.out.close()
	if intact, err := e.out.resume(ctx, e.progress.Sent); err != nil {
		return err
	} else if !intact {
		e.progress.Topic = ""
	}
	work, stop := drain.Context(ctx)
	defer stop()
	for ctx.Err() == nil {
		if err := e.pass(work); err != nil {
			return err
		}
		if d.UntilIdle {
			return e.progress.Unservable.Err()
		}
		patience := time.Minute
		if d.TTL > 0 {
			patience = confirmEvery(d.TTL)
		}
		wait, cancel := context.WithTimeout(ctx, patience)
		err := e.origin.await(wait)
		if ended := wait.Err() != nil; ended {
			err = nil
		}
		if cancel(); err != nil {
			return err
		}
	}
	return nil
}

// plan returns what the origin leaves to do, and the purpose of a full export that would do it.
// An empty topic stands for whichever the progress has.
func (d Direct) plan(ctx context.Context, from origin, done directProgress, topic string) (s stretch, t store.Table, aim purpose, err error) {
	t, s.waiting, err = from.describe(ctx)
	if _, absent := errors.AsType[absentError](err); absent && done.Reserved == 0 { // capture may be about to find the table
		s.waiting, err = fmt.Sprintf("%s is not being captured", d.Model), nil
	}
	if err != nil || s.waiting != "" {
		return s, t, aim, err
	}
	t.Name, t.Model, t.History = d.Name, d.Model, d.History
	aim = purpose{Topic: topic, Refill: d.Request.Number, CustomPartitioner: d.CustomPartitioner}
	if aim.Fingerprint, err = fingerprint(t); err != nil {
		return s, t, aim, err
	}
	if topic == "" {
		aim.Topic = done.Topic
	}
	if aim != done.purpose {
		done.Place = nil
	}
	s, err = from.since(ctx, done.Place)
	return s, t, aim, err
}

func (e *directExporter) pass(ctx context.Context) error {
	s, t, aim, err := e.plan(ctx, e.origin, e.progress, e.out.identity())
	if err != nil || s.waiting != "" {
		return err
	}
	if e.shaped != aim.Fingerprint {
		if e.sender, err = newSender(ctx, e.Registry, e.out, t, &e.progress.Unservable); err != nil {
			return err
		}
		e.shaped = aim.Fingerprint
	}
	if s.full || s.records() > 0 {
		if err := e.export(ctx, &s, aim); err != nil {
			return err
		}
	}
	e.progress.Place = &s.to
	if e.progress.Unservable.unknown() && !e.surveyFailed {
		if err := e.survey(ctx); err != nil {
			return err
		}
	}
	e.raise(e.Logger, e.progress.Unservable)
	at := max(s.complete.UnixMicro(), 1)
	return e.confirm(ctx, e.out, e.progress.Reserved, feature.Confirm{At: at, TTL: e.TTL, Complete: at, Changed: !s.full && s.records() > 0})
}

func (e *directExporter) export(ctx context.Context, s *stretch, aim purpose) (err error) {
	if s.lacks != nil && !e.Request.Partial {
		return s.lacks
	}
	if err := e.origin.prepare(ctx, s); err != nil {
		return err
	}
	lowest := max(time.Now().UnixMicro()-s.records(), e.progress.Reserved+1)
	if s.full {
		sent, err := e.out.lastStamp(ctx)
		if err != nil {
			return err
		}
		lowest, e.confirmed = max(time.Now().UnixMicro(), lowest, sent+1), 0
		e.progress.Skipped, e.progress.Unservable = Skipped{}, Unservable{}
		e.sender.table.Partial = s.lacks != nil
		e.Logger.Info("exporting from as far back as needed", "table", e.Model, "records", s.records())
	}
	skipped := e.progress.Skipped.Rows
	e.progress.Reserved = lowest + s.records()
	if err := e.save(ctx); err != nil {
		return err
	}
	if s.full {
		err = e.sender.begin(ctx, lowest, e.Request.Replace && e.Request.Number != e.progress.Refill)
	}
	if err == nil {
		err = e.send(ctx, *s, lowest, e.progress.Reserved)
	}
	if err == nil && s.full {
		err = e.out.mark(ctx, feature.Header{Stamp: lowest, End: true})
	}
	if err == nil {
		err = e.out.flush(ctx)
	}
	if err == nil {
		err = e.out.checkIdentity(ctx)
	}
	if err != nil {
		return err
	}
	e.progress.Skipped.report(e.Logger, skipped)
	e.progress.purpose, e.progress.Place = aim, &s.to
	if s.first != nil && (s.lacks == nil || e.progress.First == nil) {
		e.progress.First = s.first
	}
	return e.save(ctx)
}

const trimInterval = time.Minute

func (e *directExporter) save(ctx context.Context) error {
	e.progress.Sent = e.out.sent()
	entry, err := json.Marshal(e.progress)
	if err != nil {
		return err
	}
	offset, err := e.writer.Append(ctx, entry)
	if now := time.Now(); err == nil && now.Sub(e.trimmed) > trimInterval {
		e.trimmed = now
		if err := e.journal().Trim(ctx, "", offset, now.Add(-trimInterval)); err != nil {
			e.Logger.Warn("old progress was not deleted", "error", err)
		}
	}
	return err
}

// DirectStatus reads a direct export's state from Kafka, whether or not the export is running.
func DirectStatus(ctx context.Context, d Direct) (State, error) {
	last, err := d.journal().Last(ctx)
	if err != nil {
		return State{}, err
	}
	done, err := readDirectProgress(last)
	if err != nil {
		return State{}, err
	}
	from := d.origin(&done)
	defer from.close()
	s, _, _, err := d.plan(ctx, from, done, "")
	if err == nil && !d.Request.Partial {
		err = s.lacks
	}
	if err != nil {
		return State{}, fmt.Errorf("export %s from %s: %w", d.Name, d.Model, err)
	}
	state := State{Waiting: s.waiting, Skipped: done.Skipped, Unservable: done.Unservable}
	for _, end := range s.to.Ends {
		state.Version += end
	}
	if state.Mark = state.Version - s.records(); s.full {
		state.Full = "a full export is due or under way"
	} else if s.records() == 0 {
		state.Complete = s.complete
	}
	return state, nil
}
