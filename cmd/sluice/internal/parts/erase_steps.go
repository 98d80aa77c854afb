package parts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/sluice/internal/drain"
	"example.com/sluice/internal/erasure"
	"example.com/sluice/internal/feature"
	"example.com/sluice/internal/model"
	"example.com/sluice/internal/part"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
	"example.com/sluice/services/derive"
	"example.com/sluice/services/export"
	"example.com/sluice/services/load"
)

// eraser takes an erasure through the pipeline, upstream first.
type eraser struct {
	*Env
	models  *Models
	config  load.Config
	note    func(string)
	version int64
	// through has the version at which each table that it reaches had lost the subjects, and letters the number dropped by topic.
	through map[table.Name]int64
	letters map[string]int64
	// unsearched is for the report.
	unsearched []string
}

func (r *eraser) carryOut(ctx context.Context) (err error) {
	if r.version, err = erasure.Sync(ctx, r.config.Kafka, r.config.Warehouse); err != nil {
		return err
	}
	list, err := r.List(ctx)
	if err != nil {
		return err
	}
	// Each part comes after those that it reads. One that fails keeps no other from being erased.
	for _, p := range list {
		switch p := p.(type) {
		case *Source:
			err = errors.Join(err, r.source(ctx, p))
		case *Topic:
			err = errors.Join(err, r.topic(ctx, p))
		case *Model:
			err = errors.Join(err, r.model(ctx, p))
		case *Export:
			err = errors.Join(err, r.export(ctx, p))
		}
	}
	if err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	if err := r.forgetChanges(ctx); err != nil {
		return err
	}
	return erasure.Finish(ctx, r.config.Warehouse, r.version)
}

// reach notes the present versions of the tables that are, or are kept for, those that are wanted.
func (r *eraser) reach(ctx context.Context, wanted func(owner warehouse.State) bool) error {
	catalog, err := r.Backends.Catalog(ctx)
	if err != nil {
		return err
	}
	for name, state := range catalog.Tables {
		if wanted(catalog.Tables[warehouse.Owner(name)]) {
			r.through[name] = state.Version
		}
	}
	return nil
}

func named(name table.Name) func(warehouse.State) bool {
	return func(state warehouse.State) bool { return state.Name == name }
}

func (r *eraser) reached(name table.Name) bool { return r.through[name] > 0 }

// awaitLoader returns once a part's loader has dealt with the erasure.
func (r *eraser) awaitLoader(ctx context.Context, p part.Part, progress func(*warehouse.Catalog) (load.Erased, error)) (done load.Erased, _ error) {
	if err := r.RefusePaused(ctx, p.Describe().ID); err != nil {
		return done, err
	}
	units, err := r.units(ctx, part.Roles{part.Load}, p)
	if err != nil {
		return done, err
	}
	err = r.Supervisor.Await(ctx, units, func(ctx context.Context) error {
		for revision := int64(0); ; {
			catalog, err := r.config.Warehouse.Catalog(ctx, revision)
			if err != nil {
				return err
			}
			if done, err = progress(catalog); err != nil || done.Through >= r.version {
				return err
			}
			revision = catalog.Revision
		}
	})
	return done, err
}

// patience bounds a wait for work that is under way.
func (r *eraser) patience() time.Time {
	return time.Now().Add(time.Minute + 2*r.Backends.Pace().Commit)
}

// awaitPresent waits until a loader that some process keeps running has all that has happened so far.
func (r *eraser) awaitPresent(ctx context.Context, writer string) error {
	kept, err := r.Supervisor.Kept(ctx, part.Load)
	for now, limit := time.Now(), r.patience(); err == nil && kept; err = drain.Sleep(ctx, r.Backends.Pace().Look) {
		catalog, err := r.Backends.Catalog(ctx)
		if err != nil || catalog.Writers[writer].Complete.After(now) {
			return err
		}
		if time.Now().After(limit) {
			r.note(writer + " is behind, so the warehouse may have rows that it has deleted, or lack newer ones")
			break
		}
	}
	return err
}

func (r *eraser) source(ctx context.Context, s *Source) error {
	name := s.config.Name
	if len(s.config.Erasure) == 0 {
		return nil
	}
	if _, err := s.catchUp(ctx); err != nil {
		r.note(fmt.Sprintf("the latest changes of %s were not captured: %v", name, err))
	}
	if _, err := r.awaitLoader(ctx, s, func(c *warehouse.Catalog) (load.Erased, error) { return load.ErasedInSource(c, name) }); err != nil {
		return err
	}
	if err := r.awaitPresent(ctx, warehouse.SourceWriter(name)); err != nil {
		return err
	}
	return r.reach(ctx, func(state warehouse.State) bool { return state.Name.Dataset == name && len(r.subjectsIn(state)) > 0 })
}

func (r *eraser) topic(ctx context.Context, t *Topic) error {
	if len(t.config.Erasure) == 0 || !t.isLoaded() {
		return nil
	}
	topic := load.TopicOf(t.config)
	done, err := r.awaitLoader(ctx, t, func(c *warehouse.Catalog) (load.Erased, error) { return load.ErasedIn(c, topic) })
	if r.letters[topic.Name] = done.Letters; err == nil && t.config.Own {
		err = r.messages(ctx, t)
	}
	if err != nil {
		return err
	}
	return r.reach(ctx, named(topic.Table.Name))
}

// messages has the service delete them until their table shows none.
func (r *eraser) messages(ctx context.Context, results *Topic) error {
	for limit := r.patience(); ; {
		if err := r.catchUp(ctx, part.AllRoles(), messageService{r.Env}); err != nil {
			return err
		}
		if err := r.catchUp(ctx, part.AllRoles(), results); err != nil {
			return err
		}
		if err := r.awaitPresent(ctx, warehouse.TopicWriter(results.config.Name)); err != nil {
			return err
		}
		found, err := load.DeleteErasedMessages(ctx, r.config, load.TopicOf(results.config))
		if err != nil || found == 0 {
			return err
		}
		if time.Now().After(limit) {
			return fmt.Errorf("the message service has yet to delete %d messages; `sluice status` shows how it stands", found)
		}
	}
}

func (r *eraser) model(ctx context.Context, m *Model) error {
	catalog, err := r.Backends.Catalog(ctx)
	columns := r.models.subjects()[m.Name()]
	if err != nil || catalog.Tables[m.Name()].Version == 0 || columns == nil && !slices.ContainsFunc(m.model.Inputs, r.reached) {
		return err
	}
	if err := r.run(ctx, m, derive.Request{Model: m.Name(), OnlyChanges: true}); err != nil {
		return err
	}
	if r.models.graph.Outlives(m.model) {
		err = derive.RemoveErased(ctx, r.models.Config, m.model, columns)
	} else {
		err = r.reopen(ctx, m)
	}
	if err != nil {
		return err
	}
	return r.reach(ctx, named(m.Name()))
}

// run leaves the model's readers for their own turns.
func (r *eraser) run(ctx context.Context, m *Model, request derive.Request) error {
	later := r.models.graph.Downstream(m.Name())
	among := slices.DeleteFunc(r.models.graph.Involved(m.Name()), func(other *model.Model) bool {
		return slices.Contains(later, other) || other != m.model && r.reached(other.Table.Name)
	})
	_, err := m.runAmong(ctx, among, request, r.note)
	return err
}

// reopen runs the windows that the model's lateness has closed to the erasure.
func (r *eraser) reopen(ctx context.Context, m *Model) error {
	catalog, err := r.Backends.Catalog(ctx)
	if err != nil {
		return err
	}
	backfill, closed, err := derive.Reopening(catalog, m.model)
	if closed {
		err = r.run(ctx, m, backfill)
	}
	return err
}

func (r *eraser) export(ctx context.Context, e *Export) error {
	switch {
	case e.topic != nil && len(e.subjects()) > 0: // it has no other way to find the subjects' entities
		config, err := e.directConfig(ctx)
		if err == nil {
			err = e.Refill(ctx, export.Request{Partial: config.Request.Partial})
		}
		if err != nil {
			return err
		}
	case !r.reached(e.spec.Model):
		return nil
	}
	if err := e.Deliver(ctx); err != nil { // which may be over a row that cannot be served
		if arrived, _ := e.await(ctx, table.Name{}); !arrived {
			return err
		}
	}
	if !e.spec.History {
		return nil
	}
	if history := feature.HistoryTable(e.spec.Name); r.models.subjects()[history] == nil {
		r.unsearched = append(r.unsearched, history.String()+" has no key of a subject, and keeps past values that may have come from theirs")
		return nil
	}
	served, err := e.Loaded(ctx)
	if err == nil {
		_, err = r.awaitLoader(ctx, e, func(c *warehouse.Catalog) (load.Erased, error) { return load.ErasedIn(c, served) })
	}
	return err
}

// forgetChanges takes the removed rows out of the feeds, once all their readers have seen them go.
func (r *eraser) forgetChanges(ctx context.Context) error {
	isMonitor := func(name table.Name) bool { return name.Dataset == warehouse.ChecksDataset }
	_, _ = r.Supervisor.CatchUp(ctx, []part.Unit{r.models.scheduler(isMonitor)}) // a broken check is no fault of the erasure's
	if err := r.catchUp(ctx, part.AllRoles(), slices.DeleteFunc(r.models.exports(r.models.graph.Models()), func(p part.Part) bool {
		changes, ok := p.(modelChanges)
		return !ok || !r.reached(changes.model.Table.Name)
	})...); err != nil {
		return err
	}
	for limit := r.patience(); ; {
		behind, err := derive.ForgetChanges(ctx, r.models.Config, r.through)
		if err != nil {
			return err
		} else if len(behind) == 0 {
			break
		} else if time.Now().After(limit) {
			return fmt.Errorf("%s has yet to take in the erasure; `sluice status` shows why", strings.Join(behind, ", "))
		}
		if err := drain.Sleep(ctx, r.Backends.Pace().Look); err != nil {
			return err
		}
	}
	if err := r.reach(ctx, func(state warehouse.State) bool { return isMonitor(state.Name) }); err != nil {
		return err
	}
	_, err := derive.ForgetChanges(ctx, r.models.Config, r.through)
	return err
}
