package parts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/sluice/cmd/sluice/internal/live"
	"example.com/sluice/internal/change"
	"example.com/sluice/internal/control"
	"example.com/sluice/internal/part"
	"example.com/sluice/internal/project"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
	"example.com/sluice/services/capture"
	"example.com/sluice/services/load"
)

const (
	defaultTakeover = 10 * time.Second
	// gaugeTimeout is how long a status waits for a database.
	gaugeTimeout = 3 * time.Second
)

// Source is a captured database.
type Source struct {
	env     *Env
	version *live.Version
	config  project.Source
}

// Sources returns the project's, whether or not its models compile.
func (e *Env) Sources() (sources []*Source) {
	v := e.Project.Current()
	for _, config := range v.Sources {
		sources = append(sources, &Source{env: e, version: v, config: config})
	}
	return sources
}

// FindSource splits SOURCE or SOURCE.TABLE.
func (e *Env) FindSource(text string) (source *Source, table string, err error) {
	var list part.List
	for _, s := range e.Sources() {
		list = append(list, s)
	}
	name, table, _ := strings.Cut(text, ".")
	found, err := list.Find(name, part.Source)
	if err != nil {
		return nil, "", err
	}
	return found.(*Source), table, nil
}

// ID names the source.
func (s *Source) ID() part.ID { return part.ID{Kind: part.Source, Name: s.config.Name} }

// Describe implements part.Part.
func (s *Source) Describe() part.Description {
	return part.Description{ID: s.ID(), Owner: s.config.Owner, Output: table.Name{Dataset: s.config.Name}}
}

func (s *Source) exports() (exports part.List) {
	for _, direct := range s.config.Exports {
		exports = append(exports, newDirectExport(s.env, direct, part.Input{Direct: s.ID(), Table: direct.Table}, s.config.Owner, nil))
	}
	return exports
}

// Units implements part.Part.
func (s *Source) Units(catalog *warehouse.Catalog) []part.Unit {
	settings := marshal(s.config) + s.config.URL.Reveal() + s.config.HashKey.Reveal()
	topics := s.outboxTopics()
	for _, name := range slices.Sorted(maps.Keys(topics)) {
		settings += fmt.Sprint(name, topics[name].Key, topics[name].Schema)
	}
	return []part.Unit{
		{UnitID: part.UnitID{Role: part.Capture, Part: s.ID()}, Settings: settings, Run: s.capture},
		{UnitID: part.UnitID{Role: part.Load, Part: s.ID()}, Settings: marshal(s.loaded()) + erasures(catalog, len(s.config.Erasure)), Run: s.load},
	}
}

// outboxTopics is empty for a source with no outbox.
func (s *Source) outboxTopics() map[string]capture.EventTopic {
	topics := map[string]capture.EventTopic{}
	for _, t := range s.version.Topics {
		if s.config.Outbox.Table != "" && t.Schema != nil && t.Foreign == "" {
			topics[t.Name] = capture.EventTopic{Schema: t.Schema, Codec: t.Codec, Key: t.Key}
		}
	}
	return topics
}

func (s *Source) captureConfig(ctx context.Context) (capture.Config, error) {
	config, err := s.env.Backends.CaptureConfig(s.env.Project.Current().Project, s.config)
	if err == nil {
		config.Kafka, config.Registry, err = s.env.Backends.Streams(ctx)
	}
	return config, err
}

func (s *Source) capture(ctx context.Context, untilIdle bool) error {
	b := s.env.Backends
	config, err := s.captureConfig(ctx)
	if err != nil {
		return err
	}
	config.UntilIdle = untilIdle
	if b.Config.KafkaIsReachable() {
		config.Standby.After = cmp.Or(s.config.TakeoverAfter, defaultTakeover)
		if config.Standby.Seat, err = b.Data.Instance(); err != nil {
			return err
		}
	}
	if outbox := config.Outbox; outbox != nil {
		outbox.Topics, outbox.Reject, outbox.Admit = s.outboxTopics(), s.keepDeadLetters, s.env.Gate.Topic
		if err := s.env.Services.SetTopics(ctx, s.env.Project.Current().Project); err != nil {
			return err
		}
	}
	return capture.Run(ctx, config)
}

func (s *Source) keepDeadLetters(ctx context.Context, letters []warehouse.DeadLetter) error {
	w, err := s.env.Backends.Warehouse.Get(ctx)
	if err != nil {
		return err
	}
	return load.LogOutboxLetters(ctx, w, s.env.Project.Current().Topics, letters)
}

func (s *Source) loaded() load.Source {
	loaded := load.SourceOf(s.config)
	loaded.MaxTables, loaded.Scrubber = s.env.Backends.MaxTables(), capture.Scrubs
	return loaded
}

func (s *Source) load(ctx context.Context, untilIdle bool) error {
	config, err := s.env.Backends.LoadConfig(ctx)
	if err != nil {
		return err
	}
	config.UntilIdle = untilIdle
	return load.RunSource(ctx, config, s.loaded())
}

// Status implements part.Part.
func (s *Source) Status(ctx context.Context, catalog *warehouse.Catalog) (status part.Status, err error) {
	name := s.config.Name
	status.State = control.Fresh
	status.Complete = catalog.Writers[warehouse.SourceWriter(name)].Complete
	cluster, err := s.env.reachKafka(ctx)
	if err != nil {
		return status, err
	}
	captured, err := capture.Status(ctx, cluster, name)
	if err != nil {
		return status, err
	}
	gauges, err := s.gauge(ctx)
	captured.Report(name, err, &status)
	status.Retained = gauges.Retained
	return status, load.ReportSource(ctx, cluster, catalog, s.loaded(), gauges.Estimates, &status)
}

// gauge asks the database nothing if this process lacks its URL.
func (s *Source) gauge(ctx context.Context) (capture.Gauges, error) {
	if len(s.config.Unset) > 0 {
		return capture.Gauges{}, nil
	}
	config, err := s.env.Backends.CaptureConfig(s.version.Project, s.config)
	if err != nil {
		return capture.Gauges{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, gaugeTimeout)
	defer cancel()
	if config.Kafka, err = s.env.Backends.Kafka.Get(ctx); err != nil {
		return capture.Gauges{}, err
	}
	return capture.Gauge(ctx, config)
}

func (s *Source) measure(ctx context.Context, m *meter, status control.Part) {
	if m.roles.Has(part.Load) {
		used := 0.0
		if !status.Expires.IsZero() {
			used = 1 - float64(time.Until(status.Expires))/float64(s.loaded().KeepCuts)
		}
		m.progress(status)
		m.gauge(expiryMetric, s.ID(), used)
		m.gauge(snapshotsMetric, s.ID(), float64(len(status.Snapshots)))
	}
	if kept := status.Retained; kept != nil { // also from a loader, since it matters most while capture is down
		m.gauge(retainedMetric, s.ID(), float64(kept.Bytes))
		if kept.Limit > 0 {
			m.gauge(limitMetric, s.ID(), float64(kept.Limit))
		}
	}
	if !m.roles.Has(part.Capture) {
		return
	}
	if cut, err := s.lastCut(ctx); err == nil {
		var ends []int64
		for _, t := range cut.Tables {
			ends = append(ends, t.Ends...)
		}
		m.records(s.ID(), ends)
	}
}

func (s *Source) lastCut(ctx context.Context) (change.Cut, error) {
	cluster, err := s.env.reachKafka(ctx)
	if err != nil {
		return change.Cut{}, err
	}
	return change.LastCut(ctx, cluster, s.config.Name)
}

// Examine checks the database's settings and rights. Without Kafka, it takes capture never to have run.
func (s *Source) Examine(ctx context.Context, kafkaAnswers bool) []control.Result {
	config, err := s.env.Backends.CaptureConfig(s.version.Project, s.config)
	if err == nil && kafkaAnswers {
		config.Kafka, err = s.env.Backends.Kafka.Get(ctx)
	}
	if err != nil {
		return []control.Result{capture.FindingOf(control.Failed, "settings", err.Error())}
	}
	return capture.Examine(ctx, config)
}

// Verify implements part.Verifier. A table that cannot be compared stops no other.
func (s *Source) Verify(ctx context.Context, only string, reply control.Reply[control.Verdict]) (err error) {
	b := s.env.Backends
	v := capture.Verification{SpoolDir: string(b.Data), CatchUp: s.catchUp}
	if v.Config, err = s.captureConfig(ctx); err != nil {
		return err
	}
	w, err := b.Warehouse.Get(ctx)
	if err != nil {
		return err
	}
	cut, err := s.lastCut(ctx)
	if err != nil {
		return err
	}
	catalog, err := w.Catalog(ctx, 0)
	if err != nil {
		return err
	}
	names, uncompared := load.ToCompare(catalog, cut, s.config.Name, only, reply.Note)
	var errs []error
	for _, name := range names {
		verdict, err := verifyTable(ctx, v, w, name, b.Config.OnBigQuery())
		if err == nil {
			err = reply.Send(verdict)
		}
		errs = append(errs, err)
	}
	return errors.Join(append(errs, uncompared)...)
}

// catchUp takes capture to the present, unless a process keeps it running.
func (s *Source) catchUp(ctx context.Context) (ran bool, err error) {
	catalog, err := s.env.Backends.Catalog(ctx)
	if err != nil {
		return false, err
	}
	if err := refusePaused(catalog, s.ID()); err != nil {
		return false, err
	}
	return s.env.Supervisor.CatchUp(ctx, s.Units(catalog)[:1])
}

func verifyTable(ctx context.Context, v capture.Verification, w warehouse.Warehouse, name table.Name, loose bool) (control.Verdict, error) {
	catalog, err := w.Catalog(ctx, 0)
	if err != nil {
		return control.Verdict{}, err
	}
	place, err := load.PlaceOf(catalog, name)
	if err != nil {
		return control.Verdict{}, err
	}
	return capture.Verify(ctx, v, capture.Copy{
		Name: name, Schema: catalog.Tables[name].Schema, Snapshot: place.Snapshot, Ends: place.Ends, Loose: loose,
		Read: func(ctx context.Context, columns table.Schema) iter.Seq2[table.Row, error] {
			return w.Read(ctx, sql.Select(name, columns))
		},
	})
}
