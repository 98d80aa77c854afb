package derive

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"example.com/sluice/internal/control"
	"example.com/sluice/internal/model"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/stored"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// A view stores nothing, and never runs. Its writer only notes the definition that has been shown, for plans, and so
// that the warehouse's own view of that name can be replaced or dropped.

const viewPrefix = "view:"

type viewProgress struct {
	Format     int              `json:"format"`
	Definition model.Definition `json:"definition,omitzero"`
	// Described has the descriptions.
	Described string `json:"described,omitempty"`
}

func progressOfView(m *model.Model) viewProgress {
	descriptions := sql.Each(m.Table.Schema, func(c table.Column) string { return c.Description })
	return viewProgress{Format: format, Definition: m.Definition, Described: fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, m.Table.Description, descriptions)))}
}

// shown gives the zero value for a view that has not been.
func (b *board) shown(name table.Name) (viewProgress, error) {
	w := b.catalog.Writers[viewPrefix+name.String()]
	return stored.Progress[viewProgress](w.Writer, w.Progress, format)
}

// unshownViews lists those that this process looks after, and that the warehouse does not have as they are now.
func (b *board) unshownViews() (views []*model.Model, _ error) {
	for _, m := range b.cfg.Graph.WithViews() {
		if !m.IsView() || !b.cfg.covers(m.Table.Name) {
			continue
		}
		have, err := b.shown(m.Table.Name)
		if err != nil {
			return nil, err
		}
		if have.Definition.Fingerprint() != m.Fingerprint || have.Described != progressOfView(m).Described {
			views = append(views, m)
		}
	}
	return views, nil
}

// showViews shows those whose tables are there, and returns the others. One that is refused holds nothing up: models do not read it.
func (b *board) showViews(ctx context.Context, views []*model.Model) []*model.Model {
	return slices.DeleteFunc(views, func(m *model.Model) bool {
		_, replacesTable := b.catalog.Tables[m.Table.Name]
		if replacesTable || slices.ContainsFunc(m.Inputs, func(name table.Name) bool { return !b.usable(name) }) {
			return false
		}
		var err error
		if metered, ok := b.cfg.Warehouse.(warehouse.Metered); ok {
			err = metered.ShowView(ctx, m.Table, m.Query)
		}
		if err == nil {
			err = noteView(ctx, b.cfg.Warehouse, m.Table.Name, new(progressOfView(m)))
		}
		if err != nil && ctx.Err() == nil {
			b.cfg.Log.Warn("a view is not shown in the warehouse until the next start or edit", "view", m.Table.Name, "error", err)
		}
		return true
	})
}

// noteView stores a view's progress, or with nil, clears it.
func noteView(ctx context.Context, w warehouse.Warehouse, name table.Name, p *viewProgress) error {
	claimed, err := w.Claim(ctx, viewPrefix+name.String())
	if err != nil {
		return err
	}
	c := warehouse.Commit{Lease: claimed.Lease, Seq: claimed.Seq + 1}
	if p != nil {
		if c.Progress, err = json.Marshal(p); err != nil {
			return err
		}
	}
	_, err = w.Commit(ctx, c)
	return err
}

// removedViews lists those that have been shown, and that the project no longer has.
func (b *board) removedViews() (names []table.Name) {
	for writer, state := range b.catalog.Writers {
		text, isView := strings.CutPrefix(writer, viewPrefix)
		name, _ := table.ParseName(text) // a view's is valid
		pending := slices.ContainsFunc(b.cfg.Graph.Pending(), func(spec *model.Spec) bool { return spec.Name == name })
		if isView && len(state.Progress) > 0 && b.cfg.Graph.View(name) == nil && !pending {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, table.Name.Compare)
	return names
}

func (b *board) dropRemovedViews(ctx context.Context) error {
	for _, name := range b.removedViews() {
		if !b.cfg.covers(name) {
			continue
		}
		if metered, ok := b.cfg.Warehouse.(warehouse.Metered); ok {
			if err := metered.DropView(ctx, name); err != nil {
				return err
			}
		}
		if err := noteView(ctx, b.cfg.Warehouse, name, nil); err != nil {
			return err
		}
	}
	return nil
}

// viewChanges is for a plan.
func (b *board) viewChanges() (changes []control.Change, _ error) {
	for _, m := range b.cfg.Graph.WithViews() {
		if !m.IsView() {
			continue
		}
		switch have, err := b.shown(m.Table.Name); {
		case err != nil:
			return nil, err
		case have.Format == 0:
			changes = append(changes, control.Change{Model: m.Table.Name, Action: control.Define, Reasons: []string{"it is a new view"}})
		case have.Definition.Fingerprint() != m.Fingerprint:
			changes = append(changes, control.Change{Model: m.Table.Name, Action: control.Define, Reasons: model.Diff(have.Definition, m.Definition)})
		}
	}
	for _, name := range b.removedViews() {
		changes = append(changes, control.Change{Model: name, Action: control.Remove, Reasons: []string{"the view was removed"}})
	}
	return changes, nil
}
