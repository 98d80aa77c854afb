package export

import (
	"context"
	"encoding/json"
	"iter"
	"time"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/store"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// Warehouse is the part of warehouse.Warehouse that an export needs.
type Warehouse interface {
	Claim(ctx context.Context, writer string) (warehouse.Writer, error)
	Commit(ctx context.Context, c warehouse.Commit) (warehouse.Result, error)
	Catalog(ctx context.Context, after int64) (*warehouse.Catalog, error)
	Read(ctx context.Context, q *sql.Query) iter.Seq2[table.Row, error]
}

type exporter struct {
	Config
	writer warehouse.Writer
	// progress is what the next commit stores.
	progress progress
	out      *producer
	shape    *shape // nil until the first pass with work to do
	waiting  string // the last reason logged
	// current says that the topic has all that the model held in the last pass's catalog, which gave the cue.
	current bool
	cue     cue
	confirmer
	alarm
}

// cue is all in a catalog that can give a current export work. Most catalogs differ only by others' commits.
type cue struct{ version, refill int64 }

func (s Spec) cueIn(catalog *warehouse.Catalog) cue {
	return cue{catalog.Tables[s.Model].Version, catalog.Writers[refillOrder(s.Name).Writer].Seq}
}

// shape is what the exporter derives from one definition of the feature table.
type shape struct {
	sender
	fingerprint string
	changes     *sql.Query // nil if the table has no key
}

func start(ctx context.Context, cfg Config) (*exporter, error) {
	if err := store.CheckName(cfg.Name); err != nil {
		return nil, err
	}
	e := &exporter{Config: cfg}
	var err error
	if e.writer, err = cfg.Warehouse.Claim(ctx, warehouse.ExportWriter(cfg.Name)); err != nil {
		return nil, err
	}
	if e.progress, err = progressOf(e.writer); err != nil {
		return nil, err
	}
	if e.out, err = newProducer(ctx, cfg.Kafka, cfg.Name, cfg.Partitions); err != nil {
		return nil, err
	}
	intact, err := e.out.resume(ctx, e.progress.Sent)
	if err != nil {
		e.out.close()
		return nil, err
	}
	if !intact {
		e.progress.Topic, e.progress.Filling = "", nil
	}
	return e, nil
}

// pass brings the topic up to the model's version in the catalog.
func (e *exporter) pass(ctx context.Context, catalog *warehouse.Catalog) error {
	if catalog.Writers[e.writer.Writer].Epoch > e.writer.Epoch {
		return warehouse.ErrFenced
	}
	if e.current && e.cueIn(catalog) == e.cue {
		if e.TTL == 0 {
			return nil
		}
		return e.confirmBy(ctx, catalog, e.confirmable(catalog), false)
	}
	e.current, e.cue = false, e.cueIn(catalog)
	todo, err := e.plan(catalog, e.writer)
	if err != nil {
		return err
	}
	if todo.waiting != "" && todo.waiting != e.waiting {
		e.Logger.Debug("waiting", "reason", todo.waiting)
	}
	if e.waiting = todo.waiting; todo.waiting != "" {
		return nil
	}
	if todo.full == "" && e.progress.Topic != e.out.identity() {
		todo.full = "its topic is new, has other partitions or has lost records"
	}
	confirmed := e.confirmable(catalog)
	if todo.full != "" || todo.mark != todo.version {
		if err := e.export(ctx, todo); err != nil {
			return err
		}
	}
	if e.progress.Unservable.unknown() {
		if err := e.survey(ctx, todo); err != nil {
			return err
		}
	}
	e.raise(e.Logger, e.progress.Unservable)
	if e.current = e.writer.Marks[e.Model] == todo.version; !e.current {
		return nil
	}
	return e.confirmBy(ctx, catalog, confirmed, todo.full == "" && todo.mark != todo.version)
}

func (e *exporter) export(ctx context.Context, todo work) error {
	if err := e.reshape(ctx, todo); err != nil {
		return err
	}
	if todo.full == "" && len(todo.table.Key) == 0 {
		return e.exportOnlyRow(ctx, todo)
	}
	if todo.full == "" {
		return e.exportChanges(ctx, todo)
	}
	e.confirmed = 0 // the store may be a new one
	return e.exportAll(ctx, todo)
}

func (e *exporter) reshape(ctx context.Context, todo work) error {
	if e.shape != nil && e.shape.fingerprint == todo.fingerprint {
		return nil
	}
	sender, err := newSender(ctx, e.Registry, e.out, todo.table, &e.progress.Unservable)
	if err != nil {
		return err
	}
	var changes *sql.Query
	if len(todo.table.Key) > 0 {
		if changes, err = changesQuery(e.Analyzer, todo.table); err != nil {
			return err
		}
	}
	e.shape = &shape{sender: sender, fingerprint: todo.fingerprint, changes: changes}
	return nil
}

// reserve takes a stamp that is at least the one given and above every one reserved before.
// The mark that it stores keeps the feed from being trimmed past it.
func (e *exporter) reserve(ctx context.Context, least, mark int64) (int64, error) {
	e.progress.Reserved = max(least, e.progress.Reserved+1)
	return e.progress.Reserved, e.commit(ctx, mark, mark, e.writer.Complete)
}

// finish waits until Kafka has the pass's records, and then moves the mark on from since.
func (e *exporter) finish(ctx context.Context, since, mark int64, complete time.Time) error {
	if err := e.out.flush(ctx); err != nil {
		return err
	}
	if err := e.out.checkIdentity(ctx); err != nil {
		return err
	}
	return e.commit(ctx, since, mark, complete)
}

func (e *exporter) commit(ctx context.Context, since, mark int64, complete time.Time) error {
	c := e.writer.Next()
	c.Inputs = []warehouse.Input{{Table: e.Model, Since: since, Mark: mark}}
	c.Complete, e.progress.Sent = complete, e.out.sent()
	var err error
	if c.Progress, err = json.Marshal(e.progress); err != nil {
		return err
	}
	result, err := e.Warehouse.Commit(ctx, c)
	if err == nil {
		e.writer = c.After(result)
	}
	return err
}
