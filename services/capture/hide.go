package capture

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/sluice/internal/model"
	"example.com/sluice/internal/table"
)

// Hiding keeps values out of Kafka. An entry is TABLE.COLUMN, or TABLE.COLUMN.MEMBER... for a member of a JSON
// column. Any part may be a glob, and letter case is ignored. One with no glob must match a column, so that a
// renamed column stops capture and does not leak.
type Hiding struct {
	// Exclude leaves values out, and Hash replaces each by the HMAC-SHA256 of its text, in hexadecimal.
	Exclude, Hash []string
	Key           string
}

// Concealer is a source that can keep hidden values to itself.
type Concealer interface {
	// Conceal is called before all else, if any column is hidden or pii. The source's own errors may then show no value of
	// such a column. Unless it reports that the same holds for its server's, the faults of a table with hidden columns are withheld.
	Conceal(hidden func(table TableName, column string) bool) (wholly bool)
}

// rule is one entry of a Hiding.
type rule struct {
	entry, table, column string
	exclude              bool
}

func (r rule) setting() string {
	if r.exclude {
		return "exclude"
	}
	return "hash"
}

func (r rule) optional() bool { return strings.ContainsAny(r.entry, "*?[") }

// reachesInto reports whether the rule can be for members of a column's values. Text may be JSON, as in MariaDB.
// A rule that must match is refused for it, and any other must not pass it by.
func (r rule) reachesInto(t table.Type) bool {
	if t.Kind == table.KindArray {
		t = *t.Elem
	}
	return t.Kind == table.KindJSON || t.Kind == table.KindString && r.optional()
}

func (r rule) unmatchedIn(name TableName, schema table.Schema) error {
	column, _, nested := strings.Cut(r.column, ".")
	if i := schema.Index(column); nested && i >= 0 && schema[i].Type.Kind == table.KindString {
		return fmt.Errorf("%q in %s names a member of a column that is text, not JSON; to hide it wherever that text is JSON, write %q",
			r.entry, r.setting(), r.entry+"*")
	}
	return fmt.Errorf("%q in %s is no column of %s, and might be one under a new name; correct the entry, or remove it", r.entry, r.setting(), name)
}

type rules []rule

func (h Hiding) rules() rules {
	var all rules
	for i, entry := range slices.Concat(h.Exclude, h.Hash) {
		r := rule{entry: entry, exclude: i < len(h.Exclude)}
		r.table, r.column, _ = strings.Cut(entry, ".")
		all = append(all, r)
	}
	return all
}

// nameFits ignores letter case, as the warehouse does.
func nameFits(pattern, name string) bool {
	return strings.EqualFold(pattern, name) || globFits(strings.ToLower(pattern), strings.ToLower(name))
}

// isOf reports whether the rule is for a table, by its own name or one that may stand in for that.
func (r rule) isOf(name TableName) bool {
	return nameFits(r.table, name.Table) || nameFits(r.table, model.StandInTable(name.Table)) ||
		name.Namespace != "" && strings.EqualFold(r.table, qualified(name))
}

func columnFits(pattern, name string) bool {
	return nameFits(pattern, name) || nameFits(pattern, model.StandInColumn(name))
}

// hides reports whether a rule is for all of a column.
func (rs rules) hides(name TableName, column string) bool {
	return slices.ContainsFunc(rs, func(r rule) bool { return r.isOf(name) && columnFits(r.column, column) })
}

// mask turns the rows of one table in one schema into those that Kafka may have.
type mask struct {
	// from is the source's schema, with an entry in treatments for each column, and to is what is left of it.
	from, to   table.Schema
	treatments []treatment
	// applied lists what each rule has matched.
	applied []string
	// unmatched is the fault of a rule that names a column which the schema lacks.
	unmatched error
}

// mask returns nil if no rule bears on the table.
func (rs rules) mask(name TableName, schema table.Schema) *mask {
	m := &mask{from: schema, treatments: make([]treatment, len(schema))}
	for _, r := range rs {
		if !r.isOf(name) {
			continue
		}
		before := len(m.applied)
		for i, c := range schema {
			column, members, nested := strings.Cut(r.column, ".")
			if columnFits(r.column, c.Name) {
				m.treatments[i].add(r, nil)
				m.applied = append(m.applied, r.setting()+" "+c.Name)
			} else if nested && r.reachesInto(c.Type) && columnFits(column, c.Name) {
				m.treatments[i].add(r, strings.Split(members, "."))
				if companion := companionOf(schema, c); companion >= 0 {
					m.treatments[companion].add(r, strings.Split(members, "."))
				}
				m.applied = append(m.applied, r.setting()+" "+c.Name+"."+table.FoldMember(members))
			}
		}
		if len(m.applied) == before && !r.optional() {
			m.unmatched = errors.Join(m.unmatched, r.unmatchedIn(name, schema))
		}
	}
	if m.applied == nil && m.unmatched == nil {
		return nil
	}
	slices.Sort(m.applied)
	for i, c := range schema {
		if m.treatments[i].hash {
			c.Type = table.Of(table.KindString)
		}
		if !m.treatments[i].exclude {
			m.to = append(m.to, c)
		}
	}
	return m
}

// hashes reports whether the key is used.
func (m *mask) hashes() bool {
	return slices.ContainsFunc(m.applied, func(what string) bool { return strings.HasPrefix(what, "hash ") })
}

// row returns a new row, or nil for nil.
func (m *mask) row(h *hasher, row table.Row) (table.Row, error) {
	if row == nil {
		return nil, nil
	}
	masked := make(table.Row, 0, len(m.to))
	for i, v := range row {
		switch t := &m.treatments[i]; {
		case t.exclude:
			continue
		case v.IsNull():
		case t.hash:
			v = table.String(h.sum(v.String()))
		case t.members != nil && v.Kind() == table.KindString && strings.HasPrefix(v.Text(), hexPrefix) &&
			strings.Contains(m.from[i].Name, companionSuffix):
			v = table.String(hexPrefix) // no member can be found among the bytes
		case t.members != nil:
			var err error
			if v, err = t.maskMembers(h, v); err != nil { // which may quote the text
				return nil, fmt.Errorf("column %s has JSON whose members cannot be hidden; mend the row", m.from[i].Name)
			}
		}
		masked = append(masked, v)
	}
	return masked, nil
}

// places gives the places that columns have once those that are excluded are gone.
func (m *mask) places(columns []int) (places []int) {
	for _, i := range columns {
		if !m.treatments[i].exclude {
			places = append(places, m.to.Index(m.from[i].Name))
		}
	}
	return places
}

// withhold stands in for a source's message that may quote a hidden value.
func (m *mask) withhold(err error) error {
	var named []string
	for _, c := range m.from {
		if strings.Contains(err.Error(), "column "+c.Name) {
			named = append(named, " about column "+c.Name)
		}
	}
	return fmt.Errorf("the source reports a fault%s, whose text is withheld since the table has hidden columns; "+
		"mend any value that has no exact form, or list its column under the source's as_string", strings.Join(named, " or"))
}
