package sqltest

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/sluice/internal/model"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/testenv"
)

// Model is a random model. Later ones of the same generator may read it, if it is added with Chain.
type Model struct {
	*model.Spec
	// Traceable marks a model that only has shapes which must not run in full.
	Traceable bool
	// Method, if set, is the one that its first stage must have.
	Method string
	// names, if Disguise has set them, stand for the usual columns, and plainKey is the key in those.
	names, plainKey []string
}

func (m Model) String() string {
	text := fmt.Sprintf("-- %s: %s %v", m.Name, m.Strategy, m.MergeKey)
	if m.Schedule != nil {
		text += fmt.Sprintf(", schedule %s in %s, window %s, start %s", m.Schedule, m.Schedule.Location(), m.Window, m.Start.Format(time.DateTime))
	}
	return text + "\n" + m.Query
}

// Compile makes a project of models over the Sources.
func Compile(analyzer sql.Analyzer, models ...Model) (*model.Graph, error) {
	var inputs model.Inputs
	for _, source := range Sources {
		inputs.Tables = append(inputs.Tables, model.Input{Name: source.Name, Schema: Schema, Key: source.Key})
	}
	var specs []*model.Spec
	for _, m := range models {
		specs = append(specs, m.Spec)
	}
	graph, faults := model.Compile(specs, inputs, analyzer)
	return graph, faults.Err()
}

// Chain lets the next models read m.
func (g *Generator) Chain(m Model) {
	g.chained = append(g.chained, m.relation())
}

// table chooses a source or an earlier model.
func (g *Generator) table() relation {
	if len(g.chained) > 0 && g.chance(25) {
		return oneOf(g, g.chained...)
	}
	return oneOf(g, g.sources...)
}

// Keyed returns a model with the merge strategy and no windows.
func (g *Generator) Keyed() Model {
	d := &draft{Generator: g, leaf: g.table}
	r := d.unique(d.relation(1 + g.rand.IntN(3)))
	spec := g.spec(model.Merge, d.text("SELECT "+allColumns+" FROM "+r.from))
	spec.MergeKey = r.key
	return Model{Spec: spec, Traceable: !r.hard && slices.ContainsFunc(r.key, func(c string) bool { return !r.isComputed(c) })}
}

// Keyless returns a model with no key and no windows.
func (g *Generator) Keyless() Model {
	d := &draft{Generator: g, leaf: g.table}
	r := d.relation(g.rand.IntN(4))
	return Model{Spec: g.spec(model.Replace, d.text("SELECT "+allColumns+" FROM "+r.from))}
}

// Summary returns a model of joins and aggregates, with or without a key, that must take in every change as signed rows.
func (g *Generator) Summary() Model {
	d := &draft{Generator: g, leaf: g.table}
	r, method := d.linear(g.rand.IntN(3)), "rows"
	r.hard = false
	switch g.rand.IntN(7) {
	case 0:
	case 1:
		r, method = d.total(r), "sums"
	case 2:
		r, method = d.first(r), "top"
	case 3:
		r, method = d.aboveAverage(r), "sums"
	case 4:
		r, method = oneOf(g, d.sums, d.total, d.first, d.aboveAverage)(d.sums(r)), "sums"
	default:
		r, method = d.sums(r), "sums"
	}
	spec := g.spec(model.Replace, d.text("SELECT "+allColumns+" FROM "+r.from))
	if r.key != nil && g.chance(50) {
		spec.Strategy, spec.MergeKey = model.Merge, r.key
	}
	return Model{Spec: spec, Traceable: !r.hard, Method: method}
}

func (g *Generator) spec(strategy model.Strategy, query string) *model.Spec {
	g.models++
	return &model.Spec{Name: table.Name{Dataset: "derived", Table: fmt.Sprint("m", g.models)}, Strategy: strategy, Query: query}
}

// unique adds an operator that gives the relation a key, unless it has one.
func (d *draft) unique(r relation) relation {
	if r.key != nil {
		return r
	}
	return oneOf(d.Generator, d.group, d.group, d.group, d.qualify, d.distinct)(r)
}

// Earliest is before the end of any window that reads a row.
var Earliest = First.AddDate(0, 0, -3)

// Windowed returns a model that reads some tables through a time bound, and gives no rows for a window that reads none.
func (g *Generator) Windowed() Model {
	zone := oneOf(g, "UTC", "America/New_York", "Asia/Kolkata")
	d := &draft{Generator: g, windowed: true}
	d.leaf = func() relation { return d.inWindow(zone) }
	r := d.unique(d.relation(g.rand.IntN(2)))
	if strings.Contains(d.text(r.from), "ROLLUP") { // its total is a row even over none
		r = r.as("SELECT * FROM %s WHERE a IS NOT NULL", r.from)
	}
	exprs := map[string]string{}
	if !slices.Contains(r.key, "t") && g.chance(50) {
		exprs["t"] = "@window_end"
	}
	spec := g.spec(oneOf(g, model.Append, model.Append, model.Merge, model.Merge, model.Replace), d.text("SELECT "+selecting(exprs)+" FROM "+r.from))
	if spec.Strategy == model.Merge {
		spec.MergeKey = r.key
	}
	spec.Schedule = testenv.Value(model.ParseSchedule(oneOf(g, "@daily", "@daily", "30 2 * * *", "0 */12 * * *"), testenv.Value(time.LoadLocation(zone))))
	if g.chance(40) {
		spec.Window = testenv.Value(model.ParseSpan(oneOf(g, "2d", "36h", "6h")))
	}
	if g.chance(20) {
		spec.Start = First.Add(time.Duration(g.rand.IntN(48)) * time.Hour)
	}
	return Model{Spec: spec}
}

// inWindow reads a table through one of the ways in which people write a time bound.
func (d *draft) inWindow(zone string) relation {
	r := d.table()
	bound := strings.ReplaceAll(oneOf(d.Generator,
		"t >= @window_start AND t < @window_end",
		"t >= @window_start AND t < @window_end",
		"@window_start < t AND @window_end >= t",
		"t < @window_end",
		"t >= TIMESTAMP_SUB(@window_end, INTERVAL 50 HOUR) AND t < @window_end",
		"t BETWEEN @window_start - INTERVAL 1 DAY AND @window_end - INTERVAL 1 DAY",
		"TIMESTAMP_ADD(t, INTERVAL 2 DAY) >= @window_start AND TIMESTAMP_ADD(t, INTERVAL 2 DAY) < @window_end",
		"DATE(t, ZONE) = DATE(@window_start, ZONE)",
		"DATE(t) BETWEEN DATE(@window_start) - 1 AND DATE(@window_start)",
		"DATE(t, ZONE) IN (DATE(@window_start, ZONE), DATE_SUB(DATE(@window_start, ZONE), INTERVAL 2 DAY))",
		"DATETIME(t, ZONE) >= DATETIME(@window_start, ZONE) AND DATETIME(t, ZONE) < DATETIME(@window_end, ZONE)",
		"t >= TIMESTAMP_TRUNC(@window_start, WEEK, ZONE) AND t < @window_end",
		"TIMESTAMP_DIFF(@window_end, t, HOUR) BETWEEN 1 AND 30",
		"UNIX_SECONDS(t) >= UNIX_SECONDS(@window_start) AND UNIX_SECONDS(t) < UNIX_SECONDS(@window_end)",
		"t >= @window_start AND t < @window_end OR v > 4 AND DATE(t) = DATE(@window_start) - 2",
	), "ZONE", "'"+zone+"'")
	bounded := r.as("SELECT * FROM %s WHERE %s", r.from, bound)
	if d.chance(35) {
		return d.lookUp(bounded)
	}
	if !strings.Contains(bound, "t >= @window_start AND t < @window_end") || strings.Contains(bound, " OR ") {
		return bounded
	}
	// The other table has no bound but the one that it inherits.
	other := d.table().from
	near := oneOf(d.Generator,
		"r.t <= l.t AND r.t > TIMESTAMP_SUB(l.t, INTERVAL 2 DAY)", "DATE(r.t) = DATE(l.t) - 1", "DATE_DIFF(DATE(l.t), DATE(r.t), DAY) BETWEEN 0 AND 1")
	return relation{}.as(oneOf(d.Generator,
		"SELECT l.a, r.b, l.s, l.t, r.v FROM %s l LEFT JOIN %s r ON %s",
		"SELECT l.a, r.b, l.s, l.t, r.v FROM %s l, %s r WHERE l.a = r.a AND %s",
		"SELECT * FROM %s l WHERE NOT EXISTS (SELECT 1 FROM %s r WHERE r.b = l.b AND %s)"), bounded.from, other, near)
}

// lookUp extends or filters rows by tables that have no time bound.
func (d *draft) lookUp(r relation) relation {
	dimension := d.table()
	if d.chance(30) {
		dimension = oneOf(d.Generator, d.group, d.qualify, d.filter)(dimension)
	}
	on, _, _ := d.link(&r, &dimension)
	r = relation{}.as(oneOf(d.Generator,
		"SELECT l.a, r.b, r.s, l.t, l.v FROM %s l JOIN %s r ON %s",
		"SELECT l.a, r.b, r.s, l.t, l.v FROM %s l JOIN %s r ON %s",
		"SELECT r.a, l.b, l.s, l.t, r.v FROM %s l LEFT JOIN %s r ON %s",
		"SELECT * FROM %s l WHERE NOT EXISTS (SELECT 1 FROM %s r WHERE %s)",
		"SELECT * FROM %s l WHERE l.a NOT IN (SELECT r.b FROM %s r)%.0s",
		"SELECT a, b, s, t, (SELECT SUM(r.v) FROM %[2]s r WHERE %[3]s) AS v FROM %[1]s l"), r.from, dimension.from, on)
	if d.chance(30) {
		return d.lookUp(r)
	}
	return r
}
