package derive

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize/english"

	"example.com/sluice/internal/control"
	"example.com/sluice/internal/model"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/warehouse"
)

// finding sums up a version of a monitor's table, so that its status takes no query.
type finding struct {
	Version int64 `json:"version"`
	Rows    int64 `json:"rows,omitempty"`
	// Sample is an offending row, unless that may hold personal data. Newest is for a check on age.
	Sample string    `json:"sample,omitempty"`
	Newest time.Time `json:"newest,omitzero"`
}

// noteFinding follows a monitor's run, and reads its table if that has changed.
func (s *step) noteFinding(ctx context.Context) error {
	if s.Monitor == nil || s.progress.Phase != live {
		return nil
	}
	catalog, err := s.cfg.Warehouse.Catalog(ctx, 0)
	if err != nil || catalog.Tables[s.name].Version <= s.progress.Finding.Version {
		return err
	}
	text := fmt.Sprintf("SELECT STRUCT(COUNT(*) AS n, MIN(%s) AS least) FROM %s", model.MonitorColumn, sql.From(s.name))
	values, err := readScalars(ctx, s.cfg, sql.Schemas{s.name: s.Table.Schema}, text)
	if err != nil {
		return fmt.Errorf("read what the check has found: %w", err)
	}
	const longest = 300
	values = values[0].Items()
	next := s.progress
	next.Finding = finding{Version: catalog.Tables[s.name].Version, Rows: values[0].Int64()}
	switch sample := values[1]; {
	case sample.IsNull():
	case s.Monitor.Kind == model.NewestRow:
		next.Finding.Newest = sample.Time()
	case len(s.PII) == 0:
		next.Finding.Sample = fmt.Sprintf("%.*s", longest, sample.Text())
	}
	return s.commit(ctx, s.writer.Next(), next)
}

// breach says what a monitor has found wrong, or returns "".
func (s *standing) breach(now time.Time) string {
	f := s.progress.Finding
	switch {
	case !s.built || f.Version == 0:
		return ""
	case s.Monitor.Kind != model.NewestRow && f.Rows == 0:
		return ""
	case s.Monitor.Kind != model.NewestRow && f.Sample == "":
		return "it is broken by " + english.Plural(int(f.Rows), "row", "")
	case s.Monitor.Kind != model.NewestRow:
		return "it is broken by " + english.Plural(int(f.Rows), "row", "") + ", such as " + f.Sample
	case f.Newest.IsZero():
		return "no row has a time"
	case now.Sub(f.Newest) > s.Monitor.MaxAge:
		return fmt.Sprintf("the newest row is of %s, and max_age is %v", f.Newest.Format(time.RFC3339), s.Monitor.MaxAge)
	}
	return ""
}

// report returns a monitor's status, and whether there is anything to tell. One that is held up has a cause that is told already.
func (b *board) report(s *standing) (control.Part, bool) {
	p := control.Part{
		Kind: "check", Name: s.Monitor.Of.String() + ": " + s.Monitor.Name, State: control.Failing, Owner: s.Spec.Owner, Complete: s.complete,
		Detail: s.breach(b.now), Next: "sluice query 'SELECT * FROM " + s.name.String() + "'",
	}
	if failed := s.progress.Failure; failed != nil && s.stale == nil && !s.blocked() {
		p.Detail, p.Next = "it cannot be computed: "+failed.Error, ""
	}
	if s.Monitor.Warns {
		p.State = control.Warned
	}
	return p, p.Detail != ""
}

// Findings tells of the checks that hold nothing back, and are broken. It runs no query.
func Findings(ctx context.Context, cfg Config) (findings []control.Part, _ error) {
	if len(cfg.Graph.WithMonitors()) == len(cfg.Graph.Models()) {
		return nil, nil
	}
	b, err := readBoard(ctx, cfg)
	if err != nil {
		return nil, err
	}
	for _, s := range b.models {
		if s.Monitor == nil {
			continue
		}
		if p, broken := b.report(s); broken {
			findings = append(findings, p)
		}
	}
	return findings, nil
}

// failureOf is a monitor's part of the failures of a run until idle.
func (b *board) failureOf(s *standing) error {
	switch p, broken := b.report(s); {
	case !broken:
	case s.Monitor.Warns:
		b.cfg.Log.Warn("a check is broken", "check", p.Name, "cause", p.Detail)
	default:
		return fmt.Errorf("check %s failed: %s", p.Name, p.Detail)
	}
	return nil
}

// dropRemovedMonitors drops the tables of checks that the project no longer has.
func (b *board) dropRemovedMonitors(ctx context.Context) error {
	for name := range b.catalog.Tables {
		if name.Dataset == warehouse.ChecksDataset && b.byName[name] == nil && b.cfg.covers(name) && len(b.cfg.Graph.Pending()) == 0 {
			if err := forget(ctx, b.cfg.Warehouse, name); err != nil {
				return err
			}
		}
	}
	return nil
}

// monitorChanges lists, for a plan, the checks that have yet to run as they are now.
func (b *board) monitorChanges() (changes []control.Change) {
	for _, s := range b.models {
		if s.Monitor != nil && s.progress.Fingerprint != s.Fingerprint {
			reason := s.Monitor.Name + " is new, or reads other rows"
			changes = append(changes, control.Change{Model: s.Monitor.Of, Action: control.Check, Reasons: []string{reason}})
		}
	}
	return changes
}
