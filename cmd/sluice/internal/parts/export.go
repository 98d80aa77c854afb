package parts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/sluice/internal/control"
	"example.com/sluice/internal/drain"
	"example.com/sluice/internal/feature"
	"example.com/sluice/internal/part"
	"example.com/sluice/internal/project"
	"example.com/sluice/internal/warehouse"
	"example.com/sluice/services/derive"
	"example.com/sluice/services/export"
	"example.com/sluice/services/load"
	"example.com/sluice/services/sink"
	"example.com/sluice/topics"
)

// Export is a model's, a topic's, or with neither, a captured table's.
type Export struct {
	env   *Env
	spec  export.Spec
	input part.Input
	owner string
	model *Model
	topic *Topic
}

func newModelExport(m *Model) *Export {
	return &Export{env: m.set.env, spec: export.SpecOf(m.model), input: part.Input{Table: m.Name()}, owner: m.model.Spec.Owner, model: m}
}

func newDirectExport(env *Env, e project.DirectExport, input part.Input, owner string, topic *Topic) *Export {
	spec := export.Spec{Name: e.Name, Model: e.Table, Key: e.Key, Columns: e.Columns, TTL: e.TTL, History: e.History}
	return &Export{env: env, spec: spec, input: input, owner: owner, topic: topic}
}

// FindExport returns the export that a user means.
func (e *Env) FindExport(ctx context.Context, name string) (*Export, error) {
	found, err := e.Find(ctx, name, part.Export)
	if err != nil {
		return nil, err
	}
	return found.(*Export), nil
}

// ID names the export.
func (e *Export) ID() part.ID { return part.ID{Kind: part.Export, Name: e.spec.Name} }

// Describe implements part.Part.
func (e *Export) Describe() part.Description {
	return part.Description{
		ID: e.ID(), Aliases: []string{e.spec.Model.String()}, Owner: e.owner, Inputs: []part.Input{e.input},
		Key: e.spec.Key, Columns: e.spec.Columns,
	}
}

// Units implements part.Part. The export looks for a refill when it starts, so each new one starts it again.
func (e *Export) Units(catalog *warehouse.Catalog) []part.Unit {
	settings := marshal(e.spec)
	if e.topic != nil {
		settings += e.topic.config.Schema.String() + marshal(e.topic.config.Codec) + e.topic.config.Foreign
		settings += marshal(e.topic.config.Erasure) + erasures(catalog, len(e.topic.config.Erasure))
	}
	refill, _ := export.LastRequest(catalog, e.spec.Name) // the export reports one that cannot be read
	units := []part.Unit{
		{UnitID: part.UnitID{Role: part.Exporter, Part: e.ID()}, Settings: settings + marshal(refill), Run: e.export},
		{UnitID: part.UnitID{Role: part.Sink, Part: e.ID()}, Settings: marshal(e.env.Project.Current().Store.FillRate), Run: e.sink},
	}
	if !e.spec.History {
		return units
	}
	if e.model != nil {
		settings += marshal(e.model.model.Table.Schema)
	}
	settings += marshal(e.subjects()) + erasures(catalog, len(e.subjects()))
	return append(units, part.Unit{UnitID: part.UnitID{Role: part.Load, Part: e.ID()}, Settings: settings, Run: e.loadHistory})
}

func (e *Export) export(ctx context.Context, untilIdle bool) error {
	if e.model == nil {
		config, err := e.directConfig(ctx)
		if err != nil {
			return err
		}
		if config.Erased, err = e.env.erasedKeys(ctx, config.Subjects); err != nil {
			return err
		}
		config.UntilIdle = untilIdle
		return export.RunDirect(ctx, config)
	}
	opened, err := e.env.Backends.LoadConfig(ctx)
	if err != nil {
		return err
	}
	return export.Run(ctx, export.Config{
		Spec: e.spec, Warehouse: opened.Warehouse, Analyzer: opened.Analyzer, Kafka: opened.Kafka, Registry: opened.Registry,
		Logger: opened.Logger, UntilIdle: untilIdle,
		Limit: func(catalog *warehouse.Catalog, at time.Time) time.Time {
			compiled, _ := e.env.Project.Current().Graph.Peek() // a model upstream may have been edited since the export began
			return derive.ClockLimit(cmp.Or(compiled.Graph, e.model.set.graph), catalog, e.spec.Model, at)
		},
	})
}

func (e *Export) directConfig(ctx context.Context) (export.Direct, error) {
	config := export.Direct{Spec: e.spec, Logger: e.env.Backends.Logger}
	if t := e.topic; t != nil {
		config.Topic, config.Foreign = cmp.Or(t.config.Foreign, t.config.Name), t.config.Foreign != ""
		config.Schema, config.Codec = t.config.Schema, t.config.Codec
		config.CustomPartitioner, config.Kept, config.Subjects = t.config.CustomPartitioner, t.kept, t.config.Erasure
	}
	catalog, err := e.env.Backends.Catalog(ctx)
	if err != nil {
		return config, err
	}
	if config.Request, err = export.LastRequest(catalog, e.spec.Name); err != nil {
		return config, err
	}
	config.Kafka, config.Registry, err = e.env.Backends.Streams(ctx)
	return config, err
}

func (e *Export) sinkConfig(ctx context.Context) (config sink.Config, err error) {
	b := e.env.Backends
	config = sink.Config{Name: e.spec.Name, FillRate: e.env.Project.Current().Store.FillRate, Logger: b.Logger}
	if config.Kafka, config.Registry, err = b.Streams(ctx); err != nil {
		return config, err
	}
	config.Store, err = b.Store.Get(ctx)
	return config, err
}

func (e *Export) sink(ctx context.Context, untilIdle bool) error {
	config, err := e.sinkConfig(ctx)
	if err != nil {
		return err
	}
	config.UntilIdle = untilIdle
	return sink.Run(ctx, config)
}

// subjects are those of the export's table.
func (e *Export) subjects() map[string]string {
	if e.model != nil {
		return e.model.set.subjects()[e.spec.Model]
	}
	return e.env.Project.Current().Listed(e.spec.Model)
}

var errNoColumns = errors.New("the table has not been loaded with the export's columns")

// Loaded implements Skipper. It returns the export's history.
func (e *Export) Loaded(ctx context.Context) (load.Topic, error) {
	s := e.spec
	switch {
	case !s.History:
		return load.Topic{}, fmt.Errorf("export %s keeps no history, so it has no gap to skip; run `%s`", s.Name, feature.RefillCommand(s.Name))
	case e.model != nil:
		return load.ServedTopic(s.Name, e.model.model.Table.Schema, s.Key, s.Columns)
	case e.topic != nil:
		return load.ServedTopic(s.Name, e.topic.config.Table.Schema, s.Key, s.Columns)
	}
	catalog, err := e.env.Backends.Catalog(ctx)
	if err != nil {
		return load.Topic{}, err
	}
	captured := catalog.Tables[s.Model]
	if slices.ContainsFunc(s.Columns, func(name string) bool { return captured.Schema.Index(name) < 0 }) {
		return load.Topic{}, errNoColumns
	}
	return load.ServedTopic(s.Name, captured.Schema, captured.Key, s.Columns)
}

func (e *Export) loadHistory(ctx context.Context, untilIdle bool) error {
	topic, err := e.Loaded(ctx)
	for errors.Is(err, errNoColumns) {
		if untilIdle || drain.Sleep(ctx, e.env.Backends.Pace().Look) != nil {
			return nil
		}
		topic, err = e.Loaded(ctx)
	}
	if err != nil {
		return err
	}
	config, err := e.env.Backends.LoadConfig(ctx)
	if err != nil {
		return err
	}
	config.UntilIdle, topic.Erasure = untilIdle, e.subjects()
	return load.RunServed(ctx, config, e.spec.Name, topic)
}

// states says how far the export has come, and then how far its sink.
func (e *Export) states(ctx context.Context, catalog *warehouse.Catalog) (sent export.State, sunk sink.State, err error) {
	if e.model != nil {
		sent, err = export.Status(catalog, e.spec)
	} else if config, configErr := e.directConfig(ctx); configErr != nil {
		err = configErr
	} else {
		sent, err = export.DirectStatus(ctx, config)
	}
	if err != nil {
		return sent, sunk, err
	}
	config, err := e.sinkConfig(ctx)
	if err == nil {
		sunk, err = sink.Status(ctx, config)
	}
	return sent, sunk, err
}

// Status implements part.Part.
func (e *Export) Status(ctx context.Context, catalog *warehouse.Catalog) (status part.Status, err error) {
	status.State = control.Fresh
	if _, err := e.env.reachKafka(ctx); err != nil {
		return status, err
	}
	sent, sunk, err := e.states(ctx, catalog)
	if err != nil {
		return status, err
	}
	status.Behind, status.Complete, status.Freshness = sunk.Behind, sunk.Complete, sunk.Freshness.Seconds()
	if e.model == nil {
		status.Behind += sent.Version - sent.Mark
	}
	switch {
	case sunk.Gap != "":
		return status, errors.New(sunk.Gap)
	case sent.Waiting != "":
		status.State, status.Detail, status.Next = control.Waiting, sent.Waiting, control.UpCommand
	case !sent.Current() || !sunk.Current():
		status.State, status.Detail = control.Updating, sent.Full
	default:
		status.Idle = true
		if status.Complete, err = e.originComplete(ctx, sent); err != nil {
			return status, err
		}
	}
	e.env.exported.raise(e.spec.Name, &status, sent.Full != "")
	if skipped := sent.Skipped; skipped.Rows > 0 {
		status.LeaveOut(fmt.Sprintf("%d events could not be decoded, the last being %s", skipped.Rows, skipped.Last),
			feature.RefillCommand(e.spec.Name))
	}
	return status, sent.Unservable.Err()
}

// originComplete is the time up to which the store holds everything once it has all that has been sent.
func (e *Export) originComplete(ctx context.Context, sent export.State) (time.Time, error) {
	if e.model == nil {
		return sent.Complete, nil
	}
	all, err := e.model.set.statuses.Get(ctx)
	return all[e.spec.Model].Complete, err
}

func (e *Export) measure(ctx context.Context, m *meter, status control.Part) {
	if m.roles.Has(part.Sink) {
		m.progress(status)
	}
	if m.roles.Has(part.Exporter) {
		m.topicRecords(ctx, e.ID(), topics.Features.Name(e.spec.Name))
	}
}
