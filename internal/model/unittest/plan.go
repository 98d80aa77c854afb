package unittest

import (
	"slices"
	"time"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/model"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// plan is a test with its values typed. Unless it has faults, query gives rows of the model's table.
type plan struct {
	Test
	model  *model.Model
	query  *sql.Query
	want   []table.Row
	faults fault.List
}

func prepare(g *model.Graph, t Test) *plan {
	p := &plan{Test: t, model: g.Model(t.Model)}
	if p.model == nil {
		_, err := g.Find(t.Model.String())
		p.faults.Addf(t.ModelAt, "%v", err)
		return p
	}
	p.bindInputs(g)
	p.bindTimes()
	p.query, p.want = p.model.Conform(p.query), p.rows(t.Model, p.model.Table.Schema, t.Expect)
	return p
}

// bindInputs has the query read the given rows. A view whose rows are not given is computed from its own inputs'.
func (p *plan) bindInputs(g *model.Graph) {
	var missing []string
	bound := map[table.Name]*sql.Query{}
	var bind func(q *sql.Query) *sql.Query
	bind = func(q *sql.Query) *sql.Query {
		for _, name := range q.Tables() {
			_, seen := bound[name]
			switch given := slices.IndexFunc(p.Given, func(given Given) bool { return given.Table == name }); {
			case seen:
			case given >= 0:
				schema, _ := g.Schema(name)
				bound[name] = sql.Values(schema.Nullable(), p.rows(name, schema, p.Given[given].Rows))
			case g.View(name) != nil:
				bound[name] = bind(g.View(name))
			default:
				bound[name], missing = nil, append(missing, name.String())
			}
			q = q.Bind(name, bound[name])
		}
		return q
	}
	p.query = bind(p.model.Direct.Query)
	for _, given := range p.Given {
		if bound[given.Table] != nil {
			continue
		}
		p.faults.Addf(given.At, "%s does not read %s%s", p.Model, given.Table, fault.Hint(given.Table.String(), missing))
		if meant, ok := fault.Closest(given.Table.String(), missing); ok {
			missing = slices.DeleteFunc(missing, func(name string) bool { return name == meant })
		}
	}
	for _, name := range missing {
		p.faults.Addf(p.At, "%s reads %s; add its rows under given, or [] for none", p.Model, name)
	}
}

func (p *plan) bindTimes() {
	now := p.time(p.Now)
	switch {
	case p.model.Windowed && p.WindowEnd.Given:
		start, end := p.time(p.WindowStart), p.time(p.WindowEnd)
		if end.IsZero() {
			return
		}
		if start.IsZero() {
			start = p.model.Spec.StartOfWindow(end)
		}
		if !start.Before(end) {
			p.faults.Addf(p.WindowStart.At, "window_start must be before window_end")
		}
		if now.IsZero() {
			now = end
		}
		p.query = p.query.With(map[string]table.Value{model.WindowStart: table.Instant(start), model.WindowEnd: table.Instant(end)})
	case p.model.Windowed:
		p.faults.Addf(p.At, "%s has windows; add window_end, the time at which the tested one ends", p.Model)
	case p.WindowStart.Given || p.WindowEnd.Given:
		p.faults.Addf(p.At, "%s has no windows; remove window_start and window_end", p.Model)
	case p.query.ReadsClock() && !p.Now.Given:
		p.faults.Addf(p.At, "%s reads the clock; add now, the time that it should see", p.Model)
	}
	p.query = p.query.At(now)
}

// time reads a cell in the model's time zone. It is zero if the cell is absent or wrong.
func (p *plan) time(cell Cell) time.Time {
	if !cell.Given {
		return time.Time{}
	}
	zone := time.UTC
	if schedule := p.model.Spec.Schedule; schedule != nil {
		zone = schedule.Location()
	}
	t, err := model.ParseTime(cell.Text, zone)
	if err != nil {
		p.faults.Addf(cell.At, "%s: %v", cell.Name, err)
	}
	return t
}

func (p *plan) rows(name table.Name, schema table.Schema, rows []Row) []table.Row {
	typed := make([]table.Row, len(rows))
	for n, row := range rows {
		typed[n] = make(table.Row, len(schema))
		for _, cell := range row.Cells {
			i := schema.Index(cell.Name)
			switch {
			case i < 0:
				p.faults.Addf(cell.At, "column %q not found in %s%s", cell.Name, name, fault.Hint(cell.Name, schema.Names()))
			case !typed[n][i].IsNull():
				p.faults.Addf(cell.At, "column %q is given twice", cell.Name)
			case cell.Given:
				typed[n][i] = p.value(cell, schema[i].Type)
			}
		}
	}
	return typed
}

func (p *plan) value(cell Cell, t table.Type) (v table.Value) {
	var err error
	if form := table.FormOf(table.Column{Type: t}); cell.Nested {
		v, err = table.Parser{InlineJSON: true}.JSON(&form, []byte(cell.Text))
	} else {
		v, err = table.Parse(t, cell.Text)
	}
	if err != nil {
		p.faults.Addf(cell.At, "column %q: %v", cell.Name, err)
	}
	return v
}
