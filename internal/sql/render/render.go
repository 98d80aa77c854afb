// Package render makes SQL from queries, with every binding, parameter and tick applied. BigQuery gets
// the user's own text where there is one, and DuckDB gets SQL generated from the tree. What has no
// faithful form is refused by name, with an error that matches errors.ErrUnsupported.
package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// Resolver gives the SQL text of the physical table behind a name: a quoted path, or a query in brackets.
type Resolver = func(table.Name) (string, error)

// DuckDB returns one SELECT, which may start with WITH, for a database that package engine opened.
// Its columns have the names of q.Schema and the types that DuckDBType gives. As in BigQuery's
// results and tables, a NULL array becomes an empty one, and a NULL in an array is an error.
func DuckDB(q *sql.Query, resolve Resolver) (string, error) {
	return duckStatement(q, resolve, storable)
}

// GoogleSQL returns one query for BigQuery, whose columns have the names and types of q.Schema.
// One that Recurses begins with its only WITH, and BigQuery takes it only at the top of a statement.
func GoogleSQL(q *sql.Query, resolve Resolver) (string, error) {
	w := newWriter(q, resolve)
	w.dialect = google{w}
	w.hoisting = q.Recurses()
	if q.Text != "" && !q.Layout.Misnamed && !w.hoisting && !ordersByCollation(q) {
		return w.result(w.splice())
	}
	return w.result(w.statement(q.Root, unchanged))
}

func duckStatement(q *sql.Query, resolve Resolver, output func(table.Type, string) string) (string, error) {
	w := newWriter(q, resolve)
	w.dialect = duck{w}
	if groupings(q.Root, map[string]int{}) > maxGroupings {
		return w.result(duck{w}.refuse("a chain of more than " + itoa(maxGroupings) + " aggregations or DISTINCTs, each of the last one's rows,"))
	}
	if what := unplannable(q.Root); what != "" {
		return w.result(duck{w}.refuse(what))
	}
	root := duck{w}.rewriteJoins(compareKeys(q.Root))
	root = w.guardSubqueries(unifyIntervals(root), nil)
	return w.result(w.statement(w.adaptSubqueries(w.deferAggregates(root)), output))
}

func unchanged(_ table.Type, value string) string { return value }

// dialect spells what differs between DuckDB and GoogleSQL. An expression's text can stand wherever an operand can.
type dialect interface {
	ident(name string) string
	bound(q *sql.Query) (string, error)
	values(s *sql.ValuesScan) string
	unnest(s *sql.Unnest) rows
	filter(s *sql.Filter) rows
	// recursion spells the body of a recursive CTE, given its name and its two terms.
	recursion(name, base, step string) string
	expr(e sql.Expr) string
	sortKey(k sql.SortKey) string
	// aggregate and analytic get calls whose operands are columns or constants. They may add columns to in.
	aggregate(c sql.AggregateCall, of *sql.Aggregate, in *rows) string
	analytic(c sql.AnalyticCall, in *rows) string
}

// writer spells one query. Every column gets a name that no other has, so none needs qualifying.
type writer struct {
	dialect
	query   *sql.Query
	resolve Resolver
	// err is the first failure. Writing goes on after it, and the text is worthless.
	err error

	// wordy begins each column's name with the one that it has in the tree.
	wordy  bool
	prefix string
	serial int
	names  map[sql.ColumnID]string

	// GoogleSQL's CTEs cannot read the columns around them, so all move to the front of the statement.
	ctes      []string
	visible   map[string]relation
	recursive bool
	// hoisting moves those of bound queries there too.
	hoisting bool
	// newest is what a RecursiveRef reads.
	newest relation
	// instants holds the columns that count days, seconds or their parts since 1970.
	instants map[sql.ColumnID]bool
	// lambdas is how deep duck.share nests in the call being spelt.
	lambdas int
	// trying is set while the arguments of IFERROR and its kin are spelt.
	trying bool
}

// relation is a CTE as the statement names it.
type relation struct {
	name    string
	columns []string
}

func newWriter(q *sql.Query, resolve Resolver) *writer {
	w := &writer{query: q, resolve: resolve, prefix: "c", names: map[sql.ColumnID]string{}, visible: map[string]relation{}}
	w.instants = map[sql.ColumnID]bool{}
	// An output's name would hide a column from the last ORDER BY.
	for slices.ContainsFunc(q.Outputs, func(o sql.Output) bool {
		return strings.EqualFold(strings.TrimRight(o.Name, "0123456789"), w.prefix)
	}) {
		w.prefix += "_"
	}
	return w
}

func (w *writer) fail(err error) string {
	if w.err == nil {
		w.err = err
	}
	return "NULL"
}

// result pairs text with the failure that writing it met. Go does not say whether "return f(), w.err" reads w.err after f.
func (w *writer) result(text string) (string, error) { return text, w.err }

func (w *writer) fresh() string {
	w.serial++
	return w.prefix + itoa(w.serial)
}

func (w *writer) name(c sql.Column) string {
	if w.names[c.ID] == "" {
		w.names[c.ID] = w.fresh()
		if w.wordy {
			w.names[c.ID] = wordFor(c) + itoa(w.serial)
		}
	}
	return w.names[c.ID]
}

func (w *writer) statement(root sql.Scan, output func(table.Type, string) string) string {
	text := w.body(root, output)
	switch {
	case w.recursive:
		return "WITH RECURSIVE " + strings.Join(w.ctes, ",\n") + "\n" + text
	case len(w.ctes) > 0:
		return "WITH " + strings.Join(w.ctes, ",\n") + "\n" + text
	}
	return text
}

// body is a statement without its CTEs.
func (w *writer) body(root sql.Scan, output func(table.Type, string) string) string {
	in := w.scan(root)
	return in.selecting(list(w.query.Outputs, func(o sql.Output) string {
		return output(o.Column.Type, w.name(o.Column)) + " AS " + w.ident(o.Name)
	})) + clause(" ORDER BY ", in.order)
}

// source spells what a reference reads, as an item of a FROM clause.
func (w *writer) source(ref sql.Ref) string {
	if ref.Bound == nil {
		text, err := w.resolve(ref.Name)
		if err != nil {
			return w.fail(err)
		}
		return text
	}
	for _, c := range ref.Schema {
		if i := ref.Bound.Schema.Index(c.Name); i < 0 || !ref.Bound.Schema[i].Type.Equal(c.Type) {
			return w.fail(fmt.Errorf("the query that stands for %s has no column %s of type %s", ref.Name, c.Name, c.Type))
		}
	}
	text, err := w.bound(ref.Bound.At(cmp.Or(ref.Bound.Tick, w.query.Tick)))
	if err != nil {
		return w.fail(err)
	}
	return "(" + text + ")"
}

// param returns the value that the query gives to a parameter.
func (w *writer) param(p *sql.Param) *sql.Const {
	v, ok := w.query.Params[p.Name]
	if !ok {
		w.fail(fmt.Errorf("parameter @%s has no value", p.Name))
	} else if !v.IsNull() && v.Kind() != p.Type.Kind {
		w.fail(fmt.Errorf("parameter @%s is of type %s, and its value of type %s", p.Name, p.Type, v.Kind()))
		v = table.Null
	}
	return &sql.Const{Type: p.Type, Value: v}
}

// constant returns the value of a literal or a parameter.
func (w *writer) constant(e sql.Expr) (table.Value, bool) {
	switch e := e.(type) {
	case *sql.Const:
		return e.Value, true
	case *sql.Param:
		return w.param(e).Value, true
	}
	return table.Null, false
}

func instant(t time.Time) *sql.Const {
	return &sql.Const{Type: table.Of(table.KindTimestamp), Value: table.Instant(t)}
}
