package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// compileChecks comes after all queries have been compiled, since a check may read a model that is built from its own.
func (c *compiler) compileChecks(u *unit) {
	if !u.checkable {
		return
	}
	others := c.needForChecks(u)
	if m := c.graph.models[u.Name]; m != nil {
		u.state = others
		c.buildChecks(u, m)
	}
}

// needForChecks finds the other tables that the unit's checks read, and returns the worst of their states.
func (c *compiler) needForChecks(u *unit) state {
	worst := typed
	need := func(name table.Name, at func() fault.Position) {
		if name != u.Name {
			worst = max(worst, c.need(u, name, at))
		}
	}
	for i, check := range u.Checks {
		switch path := cmp.Or(check.Path, item("checks", i)) + "." + string(check.Kind); check.Kind {
		case References:
			need(check.Table, func() fault.Position { return u.Origin.At(path + ".table") })
		case CustomSQL:
			outline, ok := c.outline(u, path, check.SQL)
			if ok && len(outline.Params) > 0 {
				u.faults.Addf(u.paramAt(path, check.SQL, outline.Params[0]), "a check cannot use @%s; it sees the whole table", outline.Params[0])
				ok = false
			}
			if !ok {
				worst = failed
				continue
			}
			for _, mention := range outline.Tables {
				need(mention.Name, func() fault.Position { return u.Origin.Within(path, mention.Offset) })
			}
		}
	}
	return worst
}

// buildChecks sets the model's Checks and Checked. Unless the unit is typed, it leaves out the checks that may read other tables.
func (c *compiler) buildChecks(u *unit, m *Model) {
	names := map[string]bool{}
	var blocking []string
	for i, check := range u.Checks {
		path := cmp.Or(check.Path, item("checks", i))
		name := cmp.Or(check.Name, check.describe())
		if names[name] {
			u.faults.Addf(u.Origin.At(path+".name"), "an earlier check is also called %q; remove or rename one of them", name)
		}
		names[name] = true
		if u.state != typed && (check.Kind == References || check.Kind == CustomSQL) {
			continue
		}
		path += "." + string(check.Kind)
		direct := c.buildCheck(u, m, check, path)
		if direct != nil && c.reportsOnly(u, check) {
			c.addMonitor(u, check, name, direct)
		} else if query := c.unfold(u, path, direct); query != nil {
			others := slices.DeleteFunc(query.Tables(), func(name table.Name) bool { return name == u.Name })
			built := Check{Check: warehouse.Check{Name: name, Query: query}, Kind: check.Kind, Others: others, PII: c.piiOf(direct)}
			m.Checks, m.Checked = append(m.Checks, built), append(m.Checked, others...)
			m.ReadsPII = m.ReadsPII || c.readsPII(query)
			blocking = append(blocking, check.spell(query))
		}
	}
	slices.SortFunc(m.Checked, table.Name.Compare)
	m.Checked = slices.Compact(m.Checked)

	var exportKey []string
	if e := m.Export; e != nil && len(e.Key) == 0 {
		// Like a custom check, it has to see the whole table.
		single := warehouse.Check{Name: "at most one row, since export " + e.Name + " has no key", Query: m.several()}
		m.Checks = append(m.Checks, Check{Check: single, Kind: CustomSQL})
		exportKey = []string{""} // which no column is called
	} else if e != nil {
		implied := len(m.Table.Key) > 0 && !slices.ContainsFunc(m.Table.Key, func(name string) bool { return !slices.Contains(e.Key, name) })
		if !implied {
			unique := warehouse.Check{Name: "one row for each key of export " + e.Name, Query: m.repeated(e.Key)}
			m.Checks = append(m.Checks, Check{Check: unique, Kind: Unique})
			exportKey = e.Key
		}
	}
	if u.Changes != nil && len(u.Changes.Key) > 0 && len(m.Changes.Key) > 0 && !slices.Equal(m.Changes.Key, m.Table.Key) {
		unique := warehouse.Check{Name: "one row for each key of its changes", Query: m.repeated(m.Changes.Key)}
		m.Checks, exportKey = append(m.Checks, Check{Check: unique, Kind: Unique}), slices.Concat(exportKey, []string{"changes"}, m.Changes.Key)
	}
	if len(m.Checks) > 0 {
		m.ChecksDigest = digest(fmt.Sprintf("%s %q", blocking, exportKey))
	}
}

func (c *compiler) piiOf(query *sql.Query) []string {
	var names []string
	flow := traceFlow(query)
	for _, output := range query.Outputs {
		if slices.ContainsFunc(flow.trace(output.Column.ID).inputs, c.isPII) {
			names = append(names, output.Name)
		}
	}
	return names
}

// spell gives what a check's digest is taken of.
func (s CheckSpec) spell(query *sql.Query) string {
	return fmt.Sprintf("{%q %q %q %q %q %q %q}", s.Kind, s.Name, s.Columns, s.Values, s.Table, s.To, query.Text)
}

func (s CheckSpec) describe() string {
	if s.Kind == References {
		return fmt.Sprintf("%s references %s.%s", s.Columns[0], s.Table, s.To)
	}
	return fmt.Sprintf("%s(%s)", s.Kind, strings.Join(s.Columns, ", "))
}

// buildCheck returns the query for the rows that break a check, or nil after reporting why it cannot.
func (c *compiler) buildCheck(u *unit, m *Model, check CheckSpec, path string) *sql.Query {
	r := u.resolver(m.Table.Schema)
	switch check.Kind {
	case NotNull:
		if columns := r.Columns(path, check.Columns); len(columns) > 0 {
			return m.missing(columns)
		}
	case Unique:
		if columns := r.Key(path, check.Columns); len(columns) > 0 {
			return m.repeated(columns)
		}
	case AcceptedValues:
		if columns := r.comparable(path+".column", check.Columns); len(columns) > 0 {
			return m.unaccepted(columns[0], u.parseValues(path+".values", check.Values, m.Table.Schema.Pick(columns...)[0]))
		}
	case References:
		schema, _ := c.graph.Schema(check.Table)
		target := Resolver{Table: check.Table, Schema: schema, Origin: u.Origin, Faults: &u.faults}
		from, to := r.comparable(path+".column", check.Columns), target.comparable(path+".to", []string{check.To})
		if len(from) == 0 || len(to) == 0 {
			return nil
		}
		a, b := m.Table.Schema.Pick(from...)[0], schema.Pick(to...)[0]
		if fits(a.Type, b.Type) || fits(b.Type, a.Type) {
			return m.dangling(a.Name, check.Table, b)
		}
		u.faults.Addf(u.Origin.At(path+".to"), "column %q is %s and %s.%s is %s, which cannot be compared", a.Name, a.Type, check.Table, b.Name, b.Type)
	case CustomSQL:
		return c.analyze(u, path, check.SQL)
	case NewestRow:
		return c.newest(u, m, path+".column", check.Columns[0])
	}
	return nil
}

func (r Resolver) comparable(path string, names []string) []string {
	return r.columnsExcept(path, names, "be compared", table.KindArray, table.KindStruct, table.KindJSON)
}

func (u *unit) parseValues(path string, texts []string, column table.Column) []table.Value {
	values := make([]table.Value, len(texts))
	for i, text := range texts {
		var err error
		if values[i], err = table.Parse(column.Type, text); err != nil {
			u.faults.Addf(u.Origin.At(item(path, i)), "column %q: %v", column.Name, err)
		}
	}
	return values
}
