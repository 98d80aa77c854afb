package commands

import (
	"context"
	"errors"
	"time"

	"example.com/sluice/internal/avro"
	"example.com/sluice/internal/control"
	"example.com/sluice/internal/lazy"
	"example.com/sluice/internal/part"
	"example.com/sluice/internal/store"
	"example.com/sluice/internal/warehouse"
)

// checkTimeout bounds a look at one back end, and twice that the checks of one subject.
const checkTimeout = 10 * time.Second

// doctor checks each back end and source in turn. A fault is a finding, and never ends it.
func (h handlers) doctor(ctx context.Context, _ struct{}, reply control.Reply[control.Finding]) (err error) {
	b := h.env.Backends
	// examine reports whether all of the subject's checks passed.
	examine := func(subject string, checks func(context.Context) []control.Result) (passed bool) {
		ctx, cancel := context.WithTimeout(ctx, 2*checkTimeout)
		defer cancel()
		passed = true
		for _, result := range checks(ctx) {
			passed = passed && result.Level == control.Passed
			if err == nil {
				err = reply.Send(control.Finding{Subject: subject, Result: result})
			}
		}
		return passed
	}
	answers := func(backEnd string, reach func(context.Context) error) bool {
		return examine(backEnd, func(ctx context.Context) []control.Result {
			ctx, cancel := context.WithTimeout(ctx, checkTimeout)
			defer cancel()
			if err := reach(ctx); err != nil {
				return []control.Result{unreachable("connection", backEnd, err)}
			}
			return []control.Result{{Level: control.Passed, Check: "connection", Detail: "it answers"}}
		})
	}

	kafkaAnswers := answers("kafka", b.ReachKafka)
	if b.Config.RegistryURL != "" { // or else it lives in Kafka
		answers("registry", h.reachRegistry)
	}
	if answers("warehouse", h.reachWarehouse) && b.Config.OnBigQuery() {
		examine("warehouse", func(context.Context) []control.Result { return h.examineWarehouse(ctx) }) // in a time that grows with its tables
	}
	storeAnswers := answers("store", h.reachStore)
	if kafkaAnswers && !b.Config.HasBroker() {
		examine("kafka", h.examineAccess)
		examine("kafka", h.examineTopics)
	}
	if storeAnswers {
		examine("store", examineStore("store", b.Store))
	}
	if m := h.env.Project.Current().Messages; m != nil && m.NextStore != nil {
		examine("messages.next_store", examineStore("messages.next_store", h.env.Services.NextStore))
	}
	examine("installation", h.env.Gate.Examine)
	for _, source := range h.env.Sources() {
		examine(part.Source+" "+source.ID().Name, func(ctx context.Context) []control.Result { return source.Examine(ctx, kafkaAnswers) })
	}
	return err
}

func unreachable(check, setting string, err error) control.Result {
	return control.Checked(check, err.Error(), "see that it is running, and check "+setting+" in sluice.yaml")
}

func (h handlers) reachRegistry(ctx context.Context) error {
	schemas, err := h.env.Backends.Registry.Get(ctx)
	if err == nil {
		_, err = schemas.Fetch(ctx, 1)
	}
	if errors.Is(err, avro.ErrNoSchema) || errors.Is(err, avro.ErrRefused) {
		return nil
	}
	return err
}

func (h handlers) reachWarehouse(ctx context.Context) error {
	_, err := h.env.Backends.Catalog(ctx)
	return err
}

func (h handlers) reachStore(ctx context.Context) error {
	s, err := h.env.Backends.Store.Get(ctx)
	if err == nil {
		_, err = s.Tables(ctx)
	}
	return err
}

// examineWarehouse checks that BigQuery neither hides, expires nor exposes the project's rows.
func (h handlers) examineWarehouse(ctx context.Context) (results []control.Result) {
	var findings []warehouse.Finding
	w, err := h.env.Backends.Warehouse.Get(ctx)
	if metered, ok := w.(warehouse.Metered); ok {
		findings, err = metered.Audit(ctx, h.env.Project.Current().TableNames())
	}
	for _, f := range findings {
		results = append(results, control.Checked(f.Check, f.Detail, f.Remedy))
	}
	if err != nil {
		results = append(results, unreachable("protections", "warehouse", err))
	}
	return results
}

// checkStore asks how a store keeps its rows. The embedded one has no checks.
func checkStore(ctx context.Context, opened *lazy.Value[store.Features]) ([]store.Check, error) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	s, err := opened.Get(ctx)
	if checker, ok := s.(store.Checker); ok && err == nil {
		return checker.Check(ctx)
	}
	return nil, err
}

func examineStore(setting string, opened *lazy.Value[store.Features]) func(context.Context) []control.Result {
	return func(ctx context.Context) (results []control.Result) {
		checks, err := checkStore(ctx, opened)
		for _, c := range checks {
			results = append(results, control.Checked(c.Name, c.Detail, c.Remedy))
		}
		if err != nil {
			results = append(results, unreachable("settings", setting, err))
		}
		return results
	}
}

// noteStoreFaults tells of the store's failed checks. A store that does not answer is the trouble of the parts that use it.
func (h handlers) noteStoreFaults(ctx context.Context, note notes) {
	checks, _ := checkStore(ctx, h.env.Backends.Store)
	for _, c := range checks {
		if c.Remedy != "" {
			note("the store's " + c.Name + ": " + c.Detail + "; `sluice doctor` prints the remedy")
		}
	}
}
