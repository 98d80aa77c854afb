package parts

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"example.com/sluice/internal/control"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/part"
	"example.com/sluice/internal/project"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
	"example.com/sluice/services/export"
	"example.com/sluice/services/load"
	"example.com/sluice/topics"
)

// Topic is an event topic. One that is not loaded has no unit and no state.
type Topic struct {
	env    *Env
	config project.Topic
	// outboxLetters counts the waiting dead letters that outboxes meant for it, if they have been counted.
	outboxLetters int64
}

// FindTopic returns the topic that a user means, which must have a table.
func (e *Env) FindTopic(ctx context.Context, name string) (*Topic, error) {
	found, err := e.Find(ctx, name, part.Topic)
	if err != nil {
		return nil, err
	}
	topic := found.(*Topic)
	return topic, topic.needTable()
}

func (t *Topic) isLoaded() bool { return t.config.Load != project.LoadNone }

func (t *Topic) needTable() error {
	switch {
	case t.isLoaded():
		return nil
	case t.config.Own:
		return fmt.Errorf("the messages' dead letters are those of topic %s", topics.MessageResults.Name())
	default:
		return fmt.Errorf("topic %s is not loaded into the warehouse", t.config.Name)
	}
}

func (t *Topic) id() part.ID { return part.ID{Kind: part.Topic, Name: t.config.Name} }

// Describe implements part.Part.
func (t *Topic) Describe() part.Description {
	d := part.Description{ID: t.id(), Aliases: []string{t.config.Table.Name.String()}, Owner: t.config.Owner}
	if t.isLoaded() {
		d.Output = t.config.Table.Name
	}
	d.Internal = t.config.Own && !t.isLoaded()
	return d
}

func (t *Topic) exports() part.List {
	if t.config.Export == nil {
		return nil
	}
	return part.List{newDirectExport(t.env, *t.config.Export, part.Input{Direct: t.id()}, t.config.Owner, t)}
}

// Loaded implements Skipper.
func (t *Topic) Loaded(context.Context) (load.Topic, error) {
	return load.TopicOf(t.config), t.needTable()
}

// Units implements part.Part. The loader looks for an order when it starts, so each new one starts it again.
func (t *Topic) Units(catalog *warehouse.Catalog) []part.Unit {
	if !t.isLoaded() {
		return nil
	}
	order, _ := load.LastOrder(catalog, t.config.Name) // the loader reports one that cannot be read
	settings := marshal(load.TopicOf(t.config)) + t.config.Schema.String() + marshal(t.config.Key) +
		marshal(t.config.Export != nil) + marshal(order) + erasures(catalog, len(t.config.Erasure))
	return []part.Unit{{UnitID: part.UnitID{Role: part.Load, Part: t.id()}, Settings: settings, Run: t.load}}
}

func (t *Topic) load(ctx context.Context, untilIdle bool) error {
	config, err := t.env.Backends.LoadConfig(ctx)
	if err != nil {
		return err
	}
	if _, err := t.env.Services.Ingest.Get(ctx); err != nil { // which creates the topic
		return err
	}
	config.UntilIdle = untilIdle
	return load.RunDeclared(ctx, config, t.config)
}

// kept returns the warehouse's table of each key's last event, from which the topic's export is refilled.
func (t *Topic) kept(ctx context.Context) (kept export.Kept, err error) {
	if !t.isLoaded() {
		return kept, nil
	}
	if kept.Warehouse, err = t.env.Backends.Warehouse.Get(ctx); err != nil {
		return kept, err
	}
	catalog, err := t.env.Backends.Catalog(ctx)
	if err == nil {
		kept.Latest, err = load.Latest(catalog, load.TopicOf(t.config), t.config.Key)
	}
	return kept, err
}

// Status implements part.Part.
func (t *Topic) Status(ctx context.Context, catalog *warehouse.Catalog) (status part.Status, err error) {
	if !t.isLoaded() {
		return status, nil
	}
	status.State, status.DeadLetters = control.Fresh, t.outboxLetters
	status.Complete = catalog.Writers[warehouse.TopicWriter(t.config.Name)].Complete
	cluster, err := t.env.reachKafka(ctx)
	if err != nil {
		return status, err
	}
	err = load.ReportTopic(ctx, cluster, catalog, t.config, &status)
	if !t.env.Supervisor.Roles().Has(part.Ingest, part.Load) { // which have registered the schema
		err = cmp.Or(load.SchemaRefusal(ctx, t.env.Backends.Streams, t.config), err)
	}
	return status, cmp.Or(err, t.env.rejectedIn(t.config.File, t.config.SchemaFile))
}

// Foresee finds what would stop one of a project's topics from being set up or loaded.
func (e *Env) Foresee(ctx context.Context, p *project.Project, askRegistry bool) (fault.List, error) {
	catalog, err := e.Backends.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	var streams load.Streams
	if askRegistry {
		streams = e.Backends.Streams
	}
	return load.ForeseeAll(ctx, streams, catalog, p.Topics), nil
}

func (t *Topic) measure(ctx context.Context, m *meter, status control.Part) {
	if t.config.Foreign == "" && m.roles.Has(part.Ingest, part.Load) {
		m.topicRecords(ctx, t.id(), t.config.Name)
	}
	if status.State != "" {
		m.progress(status)
		m.gauge(lettersMetric, t.id(), float64(status.DeadLetters))
	}
}

// Settle has the topic's loader replay the dead letters that wait, or give them up, and says what came of it.
func (t *Topic) Settle(ctx context.Context, dismiss bool, note func(string)) (string, error) {
	config, err := t.env.Backends.LoadConfig(ctx)
	if err != nil {
		return "", err
	}
	catalog, err := t.env.Backends.Catalog(ctx)
	if err != nil {
		return "", err
	}
	if err := refusePaused(catalog, t.id()); err != nil {
		return "", err
	}
	order, err := load.OrderLetters(ctx, config, t.config.Name, dismiss)
	if err != nil {
		return "", err
	}
	var outcome load.Outcome
	err = t.env.Supervisor.Await(ctx, t.Units(catalog), func(ctx context.Context) (err error) {
		outcome, err = load.AwaitOutcome(ctx, config, t.config.Name, order, note)
		return err
	})
	if outcome.Order < order.Number {
		return "", fmt.Errorf("%w; the order stands, and is carried out once the loader runs", err)
	}
	return outcome.Report(t.config.Name, order)
}

// DropTopicTable removes a topic's table, provided that the project no longer loads it, or cannot.
func (e *Env) DropTopicTable(ctx context.Context, catalog *warehouse.Catalog, topic string, name table.Name) error {
	v := e.Project.Current()
	if err := errors.Join(e.Project.Rejected(), v.Faults.Outside("tests").Err()); err != nil {
		return fmt.Errorf("the project's files have faults, and one may load %s; mend them first:\n%w", name, err)
	}
	if err := load.VetTopicDrop(ctx, e.Backends.Streams, catalog, v.Topics, name); err != nil {
		return err
	}
	config, err := e.LettersConfig(ctx)
	if err != nil {
		return err
	}
	defer e.Supervisor.Retry(part.ID{Kind: part.Topic, Name: topic})
	return load.DropTopic(ctx, config, topic, name)
}
