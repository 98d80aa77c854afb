package parts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/sluice/internal/control"
	"example.com/sluice/internal/feature"
	"example.com/sluice/internal/part"
	"example.com/sluice/internal/project"
	"example.com/sluice/internal/store"
	"example.com/sluice/internal/table"
	"example.com/sluice/services/export"
	"example.com/sluice/services/features"
	"example.com/sluice/services/load"
	"example.com/sluice/services/sink"
)

// Refill orders a full export.
func (e *Export) Refill(ctx context.Context, request export.Request) error {
	if request.Replace && e.spec.History {
		return fmt.Errorf("export %s keeps a history, whose key and types cannot change; give the export another name", e.spec.Name)
	}
	if e.topic != nil && !request.Partial { // refuse a refill that the export would stop at
		config, err := e.directConfig(ctx)
		if err != nil {
			return err
		}
		config.Request = export.Request{Number: config.Request.Number + 1}
		if _, err := export.DirectStatus(ctx, config); errors.Is(err, export.ErrExpired) {
			return err
		}
	}
	w, err := e.env.Backends.Warehouse.Get(ctx)
	if err != nil {
		return err
	}
	defer e.env.Supervisor.Retry(e.ID())
	return export.Refill(ctx, w, e.spec.Name, request)
}

// Deliver returns once the store has all that the export's table held at the call.
func (e *Export) Deliver(ctx context.Context) error {
	for {
		if err := e.env.catchUp(ctx, part.AllRoles(), e); err != nil {
			return err
		}
		if arrived, err := e.await(ctx, table.Name{}); err != nil || arrived {
			return err
		}
		catalog, err := e.env.Backends.Catalog(ctx)
		if err != nil {
			return err
		}
		kept, err := e.env.Supervisor.Kept(ctx, part.Exporter)
		if err != nil {
			return err
		}
		status := part.List{e}.Status(ctx, catalog, e.env.process())[0]
		if onlySlow := kept && (status.State == control.Fresh || status.State == control.Updating); !onlySlow {
			return fmt.Errorf("export %s is %s: %s", e.spec.Name, status.State, cmp.Or(status.Detail, "`sluice up` has to take it further"))
		}
	}
}

// stalled is how long nothing may move, besides the warehouse's commit interval, before await gives up.
const stalled = 10 * time.Second

// await is [export.Await] for an export. A direct one also waits for the table that is loadedInto, if that is named.
func (e *Export) await(ctx context.Context, loadedInto table.Name) (bool, error) {
	b := e.env.Backends
	timeout := stalled + 2*b.Pace().Commit
	if b.Config.HasBroker() && !e.env.Supervisor.Running() { // so no process can be at work
		timeout = 0
	}
	return export.Await(ctx, timeout, b.Pace().Look/5, func(ctx context.Context) (d export.Delivery, err error) {
		catalog, err := b.Catalog(ctx)
		if err != nil {
			return d, err
		}
		sent, sunk, err := e.states(ctx, catalog)
		if err == nil && (!sent.Current() || !sunk.Current()) {
			err = refusePaused(catalog, e.ID())
		}
		return export.Delivery{
			Sent: sent, Ends: sunk.Ends, Offsets: sunk.Offsets, Reached: sunk.Reached, Stored: sunk.Complete,
			Direct: e.model == nil && loadedInto != table.Name{}, Loaded: catalog.Complete(loadedInto),
		}, err
	})
}

// Verify implements part.Verifier.
func (e *Export) Verify(ctx context.Context, _ string, reply control.Reply[control.Verdict]) error {
	compared, err := e.comparedWith(ctx)
	if err != nil {
		return err
	}
	s, err := e.env.Backends.Store.Get(ctx)
	if err != nil {
		return err
	}
	v := export.Verification{Store: s}
	if v.Warehouse, v.Analyzer, err = e.env.Backends.SQL(ctx); err != nil {
		return err
	}
	if v.Table, err = export.TableToVerify(ctx, s, v.Warehouse, e.spec.Name, compared); err != nil {
		return err
	}
	verdict, err := export.Judge(ctx, v, e.spec, func(ctx context.Context) (bool, error) { return e.await(ctx, compared) })
	if err != nil {
		return err
	}
	return reply.Send(verdict)
}

// comparedWith returns the warehouse's table that has a row for each entity.
func (e *Export) comparedWith(ctx context.Context) (table.Name, error) {
	if e.topic == nil || e.topic.config.Load == project.LoadUpsert {
		return e.spec.Model, nil
	}
	kept, err := e.topic.kept(ctx)
	if err == nil && kept.Table.Version == 0 {
		err = fmt.Errorf("export %s can be compared only with a table of each key's last event; "+
			"give topic %s a load other than none, and run `sluice up`", e.spec.Name, e.topic.config.Name)
	}
	return kept.Table.Name, err
}

// DropExport removes what is left of an export that the project no longer has. It removes the store's table last,
// so that it can be run again after a failure.
func (e *Env) DropExport(ctx context.Context, name string, note func(string)) (store.Table, error) {
	s, err := e.Backends.Store.Get(ctx)
	if err != nil {
		return store.Table{}, err
	}
	t, err := features.FindRemoved(ctx, s, e.Project.Current().Project, e.Backends.Dir, name)
	if err != nil {
		return t, err
	}
	if err := e.Gate.Export(ctx, t.Name); err != nil {
		return t, err
	}
	if err := e.Supervisor.AwaitStop(ctx, part.ID{Kind: part.Export, Name: t.Name}); err != nil {
		return t, err
	}
	opened, err := e.Backends.LoadConfig(ctx)
	if err != nil {
		return t, err
	}
	// An export that takes the name later starts with a full export, even if the topic stays.
	if err := export.Refill(ctx, opened.Warehouse, t.Name, export.Request{Replace: true}); err != nil {
		return t, err
	}
	if err := feature.DeleteTopic(ctx, opened.Kafka, t.Name); err != nil {
		note(fmt.Sprintf("%v; its records stay until they expire", err))
	}
	if t.History {
		kept := fmt.Sprintf("what it served stays in the warehouse, in %s", feature.HistoryTable(t.Name))
		if err := endHistory(ctx, opened, s, t); err != nil { // which must not keep the rows in the store
			kept += fmt.Sprintf(", but does not show that it has ended, so give a later export another name: %v", err)
		}
		note(kept)
	}
	return t, s.Drop(ctx, t.Name)
}

// endHistory logs that an export's rows are no longer served, and loads that.
func endHistory(ctx context.Context, config load.Config, s store.Features, t store.Table) error {
	err := sink.Retire(ctx, sink.Config{Name: t.Name, Kafka: config.Kafka, Registry: config.Registry, Store: s, Logger: config.Logger}, t)
	if err != nil {
		return err
	}
	topic, err := load.ServedTopic(t.Name, t.Columns(), t.Key.Names(), t.Features.Names())
	if err != nil {
		return err
	}
	config.UntilIdle = true
	return load.RunTopic(ctx, config, topic)
}
