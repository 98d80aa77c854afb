package model

import (
	"cmp"
	"slices"
	"strings"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// Compile checks models against their inputs and each other. It always returns a graph, which holds
// the models that have no errors and need none that has. Faults are sorted, and each is reported
// where it arises: a model that reads a faulty one is checked only as far as its own text allows.
func Compile(specs []*Spec, inputs Inputs, analyzer sql.Analyzer) (*Graph, fault.List) {
	c := &compiler{
		analyzer:   analyzer,
		graph:      &Graph{models: map[table.Name]*Model{}, inputs: map[table.Name]Input{}, dependents: map[table.Name][]*Model{}},
		units:      make(map[table.Name]*unit, len(specs)),
		unknown:    inputs.Unknown,
		library:    inputs.Library,
		datasets:   map[string]string{},
		incomplete: inputs.Incomplete,
		onBigQuery: inputs.OnBigQuery,
		dryRun:     inputs.DryRun,
		missed:     map[string]bool{},
		hints:      map[table.Name]string{},
		exports:    map[string]*Spec{},
	}
	for _, input := range inputs.Tables {
		if input.Schema != nil {
			input.Schema = input.Schema.Visible()
		}
		c.graph.inputs[input.Name] = input
	}
	for _, u := range c.declare(specs) {
		c.visit(u)
	}
	for _, u := range c.done {
		c.compileChecks(u)
		c.faults = append(c.faults, u.faults...)
	}
	for _, input := range inputs.Tables {
		c.monitorInput(input)
	}
	c.spreadStates()
	c.warnOfPending()
	c.link()
	return c.graph, c.faults.Sorted()
}

// compiler holds one run of Compile. Until link, graph.models also has the models whose columns
// are known in spite of their errors, so that those downstream can be checked.
type compiler struct {
	analyzer sql.Analyzer
	graph    *Graph
	units    map[table.Name]*unit
	unknown  []UnknownSource
	library  sql.Library
	// datasets holds the spelling of each dataset that has a table, by its name in lower case.
	datasets   map[string]string
	incomplete bool
	onBigQuery bool
	dryRun     DryRun
	faults     fault.List

	stack   []*unit               // the units being visited, each reading the next
	done    []*unit               // in dependency order
	missed  map[string]bool       // the unknown sources that some model reads
	hints   map[table.Name]string // suggestions made so far
	exports map[string]*Spec      // by lower-case name
}

// unit is a model being compiled.
type unit struct {
	*Spec
	faults  fault.List
	outline sql.Outline
	// depth is one more than the unit's index in the stack while it is there, and otherwise 0.
	depth   int
	visited bool
	state   state
	// checkable says that the unit's file is sound enough for its checks to be looked at.
	checkable bool
	// awaitsDryRun says that the unit is pending because of a function in its own query.
	awaitsDryRun bool
	// monitor is set for a unit that only serves a check.
	monitor *Monitor
}

// state is how much is known of a table. A model's is at best the worst of its inputs'.
type state uint8

const (
	typed   state = iota // its columns are known
	pending              // it depends on a source whose schemas are not known, or on a dry run
	failed               // a fault, reported already, hides its columns
)

// declare returns a unit for each spec in order of name, refusing names that differ only in letter case.
func (c *compiler) declare(specs []*Spec) []*unit {
	tables, datasets := map[string]table.Name{}, c.datasets
	for _, name := range c.graph.Names() {
		tables[strings.ToLower(name.String())], datasets[strings.ToLower(name.Dataset)] = name, name.Dataset
	}
	var units []*unit
	for _, spec := range slices.SortedStableFunc(slices.Values(specs), func(a, b *Spec) int { return a.Name.Compare(b.Name) }) {
		name, at := spec.Name, spec.Origin.At("table_name")
		other, taken := tables[strings.ToLower(name.String())]
		dataset, seen := datasets[strings.ToLower(name.Dataset)]
		switch {
		case c.units[name] != nil:
			c.faults.Addf(at, "model %s is also defined in %s; keep one of the files", name, c.units[name].Origin.File)
			continue
		case other == name:
			c.faults.Addf(at, "%s is both a model and a table that Sluice does not build; rename one of them", name)
			continue
		case taken:
			c.faults.Addf(at, "%s differs from %s only in letter case; rename one of them", name, other)
		case seen && dataset != name.Dataset:
			c.faults.Addf(at, "dataset %s differs from %s only in letter case; rename one of them", name.Dataset, dataset)
		default:
			tables[strings.ToLower(name.String())], datasets[strings.ToLower(name.Dataset)] = name, name.Dataset
			c.units[name] = &unit{Spec: spec}
		}
		if c.units[name] == nil {
			c.units[name] = &unit{Spec: spec, visited: true, state: failed}
		}
		units = append(units, c.units[name])
	}
	return units
}

// visit compiles a unit after all that its query reads.
func (c *compiler) visit(u *unit) {
	if u.visited {
		return
	}
	c.stack = append(c.stack, u)
	u.visited, u.depth = true, len(c.stack)
	c.compile(u)
	c.stack, u.depth = c.stack[:len(c.stack)-1], 0
	u.outline.Canonical = "" // large, and no longer needed
	c.done = append(c.done, u)
}

func (c *compiler) compile(u *unit) {
	query, parsed := c.resolve(u)
	if !parsed {
		u.state = failed
		return
	}
	if u.Broken {
		c.sketch(u, query)
		return
	}
	u.checkable = true
	whole := c.unfold(u, "query", query)
	for i := 0; whole != nil && i < len(whole.Outputs); i++ { // a view passes its collations on
		query.Outputs[i].Column.Collated = whole.Outputs[i].Column.Collated
	}
	c.seeThroughViews(u)
	c.checkStrategy(u)
	c.checkTiming(u, whole)
	c.claimExport(u)
	switch {
	case whole != nil && u.checkResult(query):
		c.build(u, query, whole)
	case u.state == pending:
		u.checkUntyped()
	default:
		u.state = failed
	}
}

// resolve returns the unit's query with its views as tables, or nil unless its inputs' columns are known and it is sound.
func (c *compiler) resolve(u *unit) (_ *sql.Query, parsed bool) {
	if u.Seed != nil {
		u.outline.Canonical = u.Seed.Text
		return sql.Values(u.Seed.Schema, u.Seed.Rows), true
	}
	if !c.parse(u) {
		return nil, false
	}
	for _, mention := range u.outline.Tables {
		u.state = max(u.state, c.need(u, mention.Name, func() fault.Position { return u.Origin.Within("query", mention.Offset) }))
	}
	if !c.checkParams(u) {
		u.state = failed
	}
	if u.state != typed {
		return nil, true
	}
	return c.analyzeQuery(u), true
}

// sketch declares the columns of a model whose file has faults, so that its readers are checked too.
func (c *compiler) sketch(u *unit, query *sql.Query) {
	if query == nil || !u.checkResult(query) {
		u.state = failed
		return
	}
	c.graph.models[u.Name] = &Model{Spec: u.Spec, Direct: Reading{Query: query, Inputs: query.Tables()}, Inputs: query.Tables(), Table: warehouse.Table{Name: u.Name, Schema: u.columns(query)}}
}

func (u *unit) columns(query *sql.Query) table.Schema {
	schema := query.Schema
	if u.Schema != nil {
		schema = u.Schema
	}
	if len(u.Described) > 0 {
		schema = slices.Clone(schema)
	}
	for _, described := range u.Described {
		if c, ok := u.resolver(schema).column("columns."+described.Name, described.Name); ok {
			schema[schema.Index(c.Name)].Description = cmp.Or(described.Description, c.Description)
		}
	}
	return schema
}

var windowParams = map[string]table.Type{WindowStart: table.Of(table.KindTimestamp), WindowEnd: table.Of(table.KindTimestamp)}

// build makes the model of a unit whose columns are known.
func (c *compiler) build(u *unit, direct, query *sql.Query) {
	m := &Model{Spec: u.Spec, Monitor: u.monitor, Query: query, Inputs: query.Tables(), Windowed: u.windowed(), ReadsClock: query.ReadsClock()}
	schema := u.columns(query)
	m.Table = u.layOut(schema)
	u.resolver(schema).Columns("pii", u.PII)
	c.graph.models[u.Name] = m

	flow := traceFlow(query)
	m.Lineage = flow.lineage(query, schema)
	if m.Direct = (Reading{query, m.Inputs, m.Lineage}); direct != query {
		m.Direct = Reading{direct, direct.Tables(), traceFlow(direct).lineage(direct, schema)}
	}
	for i, column := range schema {
		if containsFold(u.PII, column.Name) || slices.ContainsFunc(m.Direct.Lineage[i], c.isPII) {
			m.PII = append(m.PII, column.Name)
		}
	}
	m.ReadsPII = c.readsPII(query)
	m.Times = slices.DeleteFunc(flow.trace(flow.compared...).inputs, func(column ColumnName) bool {
		columns, _ := c.graph.Schema(column.Table)
		i := columns.Index(column.Column)
		return i < 0 || !isTime(columns[i].Type)
	})
	switch {
	case u.Strategy == Append && !m.Windowed:
		m.AppendOnly = true
		if what := acrossRows(query.Root); what != "" {
			u.refuseAppend(what)
		}
	case u.Strategy == Merge && m.Windowed && u.Schedule != nil && len(m.Table.Key) > 0 && c.overwritesTotals(m, flow):
		u.warnOfOverwriting("")
	}
	m.Export = u.resolveExport(schema, query)
	c.checkExportedPII(u, m)
	m.Changes = u.resolveChanges(m)
	m.Definition = define(m, c.canonical(u, query), flow)
	m.Fingerprint = m.Definition.Fingerprint()
}

func (f *flow) lineage(query *sql.Query, schema table.Schema) [][]ColumnName {
	return sql.Each(schema, func(c table.Column) []ColumnName {
		return f.trace(query.Outputs[query.Schema.Index(c.Name)].Column.ID).inputs
	})
}

func (m *Model) output(name string) sql.Column {
	return m.Query.Outputs[m.Query.Schema.Index(name)].Column
}

func (c *compiler) readsPII(q *sql.Query) bool {
	read := sql.Schemas{}
	q.Reads(read)
	for name, columns := range read {
		if slices.ContainsFunc(columns.Names(), func(column string) bool { return containsFold(c.graph.PII(name), column) }) {
			return true
		}
	}
	return false
}

func (c *compiler) isPII(column ColumnName) bool {
	return containsFold(c.graph.PII(column.Table), column.Column)
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
}
