package derive

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"example.com/sluice/internal/control"

	"example.com/sluice/internal/model"
	"example.com/sluice/internal/table"
)

// reach is how a table will differ once the plan is carried out.
type reach struct {
	// swapped reports a table that is replaced, so that its feed starts afresh.
	swapped bool
	// rows reports that it may have other rows. Otherwise only columns may have other values.
	rows    bool
	columns []string
}

// PlanKnown is Plan with a note on each model that cannot be planned yet. It fails if there are only such.
func PlanKnown(ctx context.Context, cfg Config, note func(string)) ([]control.Change, error) {
	changes, err := Plan(ctx, cfg)
	if err != nil {
		return nil, err
	}
	pending := cfg.Graph.Pending()
	if len(pending) > 0 && len(changes) == 0 {
		_, err := cfg.Graph.Find(pending[0].Name.String())
		return nil, err
	}
	for _, spec := range pending {
		note(spec.Name.String() + " is left out, because it reads a source whose schemas are not known yet")
	}
	return append([]control.Change{}, changes...), nil
}

// Plan compares the project with what the warehouse was built from, and changes nothing.
func Plan(ctx context.Context, cfg Config) ([]control.Change, error) {
	b, err := readBoard(ctx, cfg)
	if err != nil {
		return nil, err
	}
	changes := b.changes()
	for i, change := range changes {
		if s := b.byName[change.Model]; change.Action == control.Create || change.Action == control.Rebuild {
			if changes[i].InputRows, err = s.inputRows(ctx, cfg, b.catalog); err != nil {
				return nil, err
			}
			if changes[i].Bytes, err = s.estimate(ctx, cfg, b.catalog); err != nil {
				return nil, err
			}
			if build := changes[i].Bytes; build != nil {
				if changes[i].DayBytes, err = s.estimateDay(ctx, cfg, *build); err != nil {
					return nil, err
				}
			}
			changes[i].Held = s.rebuild == definitionChanged && cfg.MaxRebuildRows > 0 && changes[i].InputRows > cfg.MaxRebuildRows
		}
	}
	views, err := b.viewChanges()
	if err != nil {
		return nil, err
	}
	changes = slices.Concat(views, changes, b.monitorChanges())
	for _, name := range b.removed() {
		changes = append(changes, control.Change{Model: name, Action: control.Keep, Reasons: []string{"the model was removed; `sluice drop " + name.String() + "` drops its table"}})
	}
	return changes, nil
}

// changes lists the edited and new models and all that they reach, in dependency order.
func (b *board) changes() []control.Change {
	var changes []control.Change
	reached := map[table.Name]reach{}
	for _, s := range b.models {
		if s.Monitor != nil {
			continue
		}
		change, r := s.inherit(reached)
		have, exists := b.catalog.Tables[s.name]
		switch before := s.progress; {
		case before.Fingerprint == "" || !exists && before.Phase == live:
			change.Action, change.Reasons, r = control.Create, []string{"it has not been built"}, reach{swapped: true, rows: true}
		case before.Fingerprint != s.Fingerprint:
			change.Action, change.Reasons = control.Rebuild, append(model.Diff(before.Definition, s.Definition), change.Reasons...)
			r.swapped = !fitsInPlace(have.Table, s.table(live))
			r.add(before.Definition, s.Definition)
		}
		if change.Action != "" {
			changes, reached[s.name] = append(changes, change), r
		} else if s.unchecked() && s.progress.Phase == live {
			changes = append(changes, control.Change{Model: s.name, Action: control.Check, Reasons: []string{checksChanged}})
		}
	}
	return changes
}

// inherit works out what its inputs' changes do to a model.
func (s *standing) inherit(reached map[table.Name]reach) (control.Change, reach) {
	change := control.Change{Model: s.name}
	var r reach
	for _, input := range s.Inputs {
		upstream, ok := reached[input]
		if !ok {
			continue
		}
		var columns []string
		for i, origins := range s.Lineage {
			if slices.ContainsFunc(origins, func(o model.ColumnName) bool { return o.Table == input && slices.Contains(upstream.columns, o.Column) }) {
				columns = append(columns, s.Table.Schema[i].Name)
			}
		}
		r.rows, r.columns = r.rows || upstream.rows, append(r.columns, columns...)
		reason := input.String() + " changes"
		if !upstream.rows && len(columns) > 0 {
			reason += ", which reaches " + strings.Join(columns, ", ")
		}
		change.Action = cmp.Or(change.Action, control.Update)
		if !slices.Contains(s.watched(), input) {
			reason += "; past windows stay as they are"
		} else if upstream.swapped && s.needsFeed(input) {
			change.Action, reason = control.Rebuild, reason+"; it is replaced by a new table"
		}
		change.Reasons = append(change.Reasons, reason)
	}
	return change, r
}

func (r *reach) add(before, after model.Definition) {
	r.rows = r.rows || before.Rows != after.Rows || before.Windows != after.Windows || before.Strategy != after.Strategy
	for _, column := range after.Columns {
		if !slices.Contains(before.Columns, column) {
			r.columns = append(r.columns, column.Name)
		}
	}
}
