package features

import (
	"context"
	"slices"
	"strings"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/store"
	"example.com/sluice/internal/table"
)

// plan is a request resolved against the store's definitions.
type plan struct {
	count    int
	echoes   []echo
	features []output
	lookups  []*lookup
}

// echo is an entity column, which the reply repeats.
type echo struct {
	name   string
	of     table.Type
	values []table.Value
}

// output is a feature that the reply gives.
type output struct {
	// ref is as it was asked for, and name as Feast's reply has it.
	ref, name string
	lookup    *lookup
	column    int
}

// lookup reads one table for all the entities.
type lookup struct {
	table    store.Table
	defaults table.Row
	keys     []table.Row
	entities []Entity
}

func (r request) plan(ctx context.Context, tables catalog) (*plan, error) {
	r, err := r.expand(tables)
	if err != nil {
		return nil, err
	}
	p := &plan{count: r.count()}
	for _, ref := range r.Features {
		if err := p.addFeature(tables, ref, r.FullFeatureNames); err != nil {
			return nil, err
		}
	}
	if err := p.reserve(ctx, len(r.Entities)); err != nil {
		return nil, err
	}
	echoes := make([]echo, len(r.Entities))
	for _, l := range p.lookups {
		if err := r.fillKeys(l, echoes); err != nil {
			return nil, err
		}
	}
	// Like Feast, repeat the columns that are any table's key, and ignore the others.
	for i, c := range r.Entities {
		for _, t := range tables.served {
			if k := t.Key.Index(c.name); k >= 0 && echoes[i].name == "" {
				echoes[i], _ = c.parse(t.Key[k].Type) // no lookup needs it, so a fault only leaves it out
			}
		}
	}
	p.echoes = slices.DeleteFunc(echoes, func(e echo) bool { return e.name == "" })
	seen := map[string]bool{}
	for _, name := range p.names() {
		if seen[name] {
			return nil, invalid("the reply would have two columns named %s; ask for each feature once, and set full_feature_names to tell tables apart", table.Quote(name))
		}
		seen[name] = true
	}
	return p, nil
}

func (p *plan) addFeature(tables catalog, ref string, fullName bool) error {
	view, name, ok := strings.Cut(ref, ":")
	if !ok {
		return invalid("feature %s is not of the form TABLE:COLUMN", table.Quote(ref))
	}
	t, err := tables.find(view)
	if err != nil {
		return err
	}
	column := t.Features.Index(name)
	switch {
	case t.Key.Index(name) >= 0:
		return invalid("%s is a key column of %s, not a feature; the reply repeats it anyway", name, t.Name)
	case column < 0:
		return invalid("%s has no feature %s%s", t.Name, table.Quote(name), fault.Hint(name, t.Features.Names()))
	}
	i := slices.IndexFunc(p.lookups, func(l *lookup) bool { return l.table.Name == t.Name })
	if i < 0 {
		i, p.lookups = len(p.lookups), append(p.lookups, &lookup{table: t, defaults: tables.defaults[t.Name]})
	}
	if fullName {
		name = view + "__" + name
	}
	p.features = append(p.features, output{ref: ref, name: name, lookup: p.lookups[i], column: column})
	return nil
}

// fillKeys gives a lookup its keys, and notes each entity column that it uses among the echoes.
func (r request) fillKeys(l *lookup, echoes []echo) error {
	l.keys = make([]table.Row, r.count())
	for _, k := range l.table.Key {
		i := slices.IndexFunc(r.Entities, func(c entityColumn) bool { return strings.EqualFold(c.name, k.Name) })
		if i < 0 {
			return invalid("entities lacks %s; %s is keyed by %s", k.Name, l.table.Name, strings.Join(l.table.Key.Names(), ", "))
		}
		if !echoes[i].of.Equal(k.Type) {
			var err error
			if echoes[i], err = r.Entities[i].parse(k.Type); err != nil {
				return err
			}
		}
		for row, v := range echoes[i].values {
			l.keys[row] = append(l.keys[row], v)
		}
	}
	return nil
}

func (c entityColumn) parse(of table.Type) (echo, error) {
	values := make([]table.Value, len(c.values))
	for i, raw := range c.values {
		var err error
		if values[i], err = parseValue(of, raw); err != nil {
			return echo{}, invalid("entities.%s[%d]: %v", c.name, i, err)
		}
	}
	return echo{name: c.name, of: of, values: values}, nil
}

// names lists the reply's columns.
func (p *plan) names() []string {
	var names []string
	for _, e := range p.echoes {
		names = append(names, e.name)
	}
	for _, f := range p.features {
		names = append(names, f.name)
	}
	return names
}
