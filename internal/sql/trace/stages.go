package trace

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/sql/render"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// Stages cuts a query, which must have nothing bound, into stages whose last is the result's table. The others hold
// state, and take their names from states; once those run out, what is left is not cut. The result's columns are the
// query's, by name, and are cast to the table's types.
func Stages(q *sql.Query, result warehouse.Table, states []table.Name) []*Stage {
	why := obstacle(q)
	root, ok := q.Root, false
	if why == "" {
		why = tooLarge
		root, ok = normalize(q.Root)
	}
	if !ok {
		return []*Stage{{Table: result, Query: q, Method: Whole, Keys: untraced(q, why)}}
	}
	p := &planner{builder: newBuilder(q), names: states}
	outputs := p.project(root, sql.Each(result.Schema, func(c table.Column) sql.Expr {
		return cast(q.Outputs[q.Schema.Index(c.Name)].Column.Read(), c.Type)
	})...)
	needed := columnSet{}.with(outputs.Cols...)
	outputs.Scan = p.cut(prune(outputs.Scan, needed), needed)
	if p.overgrown {
		return []*Stage{{Table: result, Query: q, Method: Whole, Keys: untraced(q, tooLarge)}}
	}
	last := p.last(outputs, result)
	if last.Method == Whole && p.readsInput(outputs.Scan) {
		// The result may lack the columns that changes can be traced to, which a stage before it can keep.
		before := p.stages
		if outputs.Scan = p.linearize(outputs.Scan, needed); outputs.Scan != nil && !p.overgrown {
			if kept := p.last(outputs, result); kept.Method == ByRows {
				return append(p.stages, kept)
			}
		}
		p.stages = before
	}
	return append(p.stages, last)
}

// planner replaces parts of a query with scans of the stages that it makes of them.
type planner struct {
	*builder
	names  []table.Name
	stages []*Stage
	// texts has the SQL of each stage, so that a WITH query which is read twice is kept once.
	texts []string
}

func (p *planner) isState(name table.Name) bool { return slices.Contains(p.names, name) }

// readsInput reports whether n reads a table that is no stage's.
func (p *planner) readsInput(n sql.Node) bool {
	return slices.ContainsFunc(tableScans(n), func(s *sql.TableScan) bool { return !p.isState(s.Name) })
}

// cut works from the bottom up. Needed has the columns that are read above the scan.
func (p *planner) cut(scan sql.Scan, needed columnSet) sql.Scan {
	if !readsTable(scan) || len(p.names) == 0 {
		return scan
	}
	scan = mapBelow(scan, needed, p.cut)
	if varies(scan) {
		return scan
	}
	before := len(p.stages)
	var staged sql.Scan
	switch s := scan.(type) {
	case *sql.Aggregate:
		staged = p.cutAggregate(s)
	case *sql.SetOp:
		if s.Kind == sql.UnionDistinct {
			staged = p.cutAggregate(distinctOfAll(s))
		}
	case *sql.Limit:
		staged = p.cutLimit(s, needed)
	case *sql.Filter:
		staged = p.cutBelowScalars(s, needed)
	}
	if staged == nil {
		p.stages, p.texts = p.stages[:before], p.texts[:before]
		return scan
	}
	return staged
}

// Like all that follow, cutAggregate returns nil if it cannot make a stage, or none would help.
func (p *planner) cutAggregate(s *sql.Aggregate) sql.Scan {
	if !summable(s) || !linear(s.Input) && p.changesGiveKeys(s) {
		return nil
	}
	input := p.linearize(s.Input, columnSet{}.with(readBy(s)...))
	if input == nil {
		return nil
	}
	s = withInputs(s, input).(*sql.Aggregate)
	if slices.ContainsFunc(s.Calls, countsDistinct) {
		sets := valueSets(s)
		for _, set := range sets {
			if set.kept = p.cutAggregate(set.aggregate); set.kept == nil {
				return nil
			}
		}
		s = withoutDistinct(p.builder, s, sets)
	}
	state, cols, results := newSums(s)
	stage := &Stage{Method: BySums, sums: state}
	kept := p.add(stage, state.over(p.builder, state.input, state.keys), cols, max(len(s.Keys), 1))
	if kept == nil || len(results) == 0 {
		return kept
	}
	return &sql.Project{Input: kept, Computed: results}
}

// changesGiveKeys reports whether every changed row names its own group. Recomputing those groups then costs no more than
// keeping up the rows below them would.
func (p *planner) changesGiveKeys(s *sql.Aggregate) bool {
	cols := s.Columns()[:len(s.Keys)]
	schema := stateSchema(cols)
	return len(cols) > 0 && every(Keys(p.finish(sql.Relation{Scan: s, Cols: cols}, schema), schema.Names()).Inputs,
		func(input KeyInput) bool { return input.direct })
}

func distinctOfAll(s *sql.SetOp) *sql.Aggregate {
	all := union(s.Inputs...)
	return &sql.Aggregate{Input: all.Scan, Keys: rename(all, s.Cols).(*sql.Project).Computed}
}

// cutLimit leaves alone the first rows of stages, which are few or else as many as the model's groups.
func (p *planner) cutLimit(s *sql.Limit, needed columnSet) sql.Scan {
	if project, ok := s.Input.(*sql.Project); ok && passesSigns(project) {
		if kept := p.cutLimit(withInputs(s, project.Input).(*sql.Limit), needed.with(readBy(project)...)); kept != nil {
			return withInputs(project, kept)
		}
	}
	t, ok := topOf(s, needed)
	if !ok || !p.readsInput(s) {
		return nil
	}
	if t.input = p.linearize(t.input, columnSet{}.with(t.cols...)); t.input == nil {
		return nil
	}
	kept := t.input
	if p.readsInput(kept) {
		if kept = p.add(&Stage{Method: ByTop, top: t}, t.first(t.input), t.cols, 0); kept == nil {
			return nil
		}
		if s.Offset == nil {
			return &sql.Sort{Input: kept, Keys: t.order}
		}
	}
	return withInputs(s, &sql.Sort{Input: kept, Keys: t.order})
}

// cutBelowScalars keeps the rows that are compared with a subquery's one value, if other subqueries select them.
// A new value then costs only the comparison.
func (p *planner) cutBelowScalars(s *sql.Filter, needed columnSet) sql.Scan {
	var scalars, others []sql.Expr
	for _, condition := range sql.Conjuncts(s.Where) {
		if sql.Contains(condition, isUncorrelatedScalar) {
			scalars = append(scalars, condition)
		} else {
			others = append(others, condition)
		}
	}
	if len(scalars) == 0 || !slices.ContainsFunc(others, func(e sql.Expr) bool { return p.readsInput(e) }) {
		return nil
	}
	kept := p.keepRows(filter(s.Input, others...), needed.with(columnsIn(scalars...)...))
	if kept == nil {
		return nil
	}
	return filter(kept, scalars...)
}

func isUncorrelatedScalar(n sql.Node) bool {
	sub, ok := n.(*sql.Subquery)
	return ok && sub.Kind == sql.ScalarSubquery && readsTable(sub) && !varies(sub)
}

// linearize makes stages of the parts of a scan that signed rows cannot pass. Each stage's feed then hands on its difference.
func (p *planner) linearize(s sql.Scan, needed columnSet) sql.Scan {
	if linear(s) {
		return s
	}
	if !passesSigns(operatorOf(s)) {
		return p.keepRows(s, needed)
	}
	needed = needed.with(readBy(s)...)
	for _, e := range ownExprs(s) {
		sql.Walk(e, func(n sql.Node) bool {
			if sub, ok := n.(*sql.Subquery); ok {
				needed = needed.with(append(readBy(sub.Scan), sub.Column)...)
			}
			return true
		})
	}
	replaced := map[sql.Scan]sql.Scan{}
	for _, input := range signedInputs(s) {
		if replaced[input] = p.linearize(input, needed); replaced[input] == nil {
			return nil
		}
	}
	return fromTheTop(func(s sql.Scan) sql.Scan { return replaced[s] }, nil).OverScan(s)
}

// operatorOf returns the first scan from s down that does more than filter and map single rows.
func operatorOf(s sql.Scan) sql.Scan {
	for {
		switch s.(type) {
		case *sql.Project, *sql.Filter, *sql.Sort:
			if !slices.ContainsFunc(ownExprs(s), func(e sql.Expr) bool { return readsTable(e) }) {
				s = inputs(s)[0]
				continue
			}
		}
		return s
	}
}

// links lists the columns by which an operator brings rows together, and so by which its result is best recomputed.
func links(scan sql.Scan) []sql.Column {
	switch s := scan.(type) {
	case *sql.Aggregate:
		return s.Columns()[:len(s.Keys)]
	case *sql.Analytic:
		return columnsIn(partitionOf(s)...)
	case *sql.SetOp:
		return s.Cols
	case *sql.Join:
		side := left
		if s.Kind == sql.RightJoin {
			side = right
		}
		return columnsIn(pair(s, nil).equated(side)...)
	}
	var exprs []sql.Expr
	for _, site := range sitesOf(scan) {
		exprs = append(exprs, pair(site.join(inputs(scan)[0], site.on...), nil).equated(left)...)
	}
	return columnsIn(exprs...)
}

// keepRows makes a stage of a scan's rows, provided that every change can be followed into it.
func (p *planner) keepRows(s sql.Scan, needed columnSet) sql.Scan {
	scope := links(operatorOf(s))
	cols := keep(s.Columns(), needed.with(scope...).has)
	if len(cols) == 0 || !every(cols, func(c sql.Column) bool { return storable(c.Type) }) {
		return nil
	}
	stage := &Stage{}
	before := len(p.stages)
	kept := p.add(stage, sql.Relation{Scan: s, Cols: cols}, cols, 0)
	if kept == nil || len(p.stages) == before {
		return kept
	}
	var names []string
	for i, c := range cols {
		if (columnSet{}).with(scope...).has(c) {
			names = append(names, stage.Table.Schema[i].Name)
		}
	}
	stage.choose(names)
	if !every(stage.Query.Tables(), stage.Follows) {
		return nil
	}
	return kept
}

// choose sets the method of a stage that holds rows. Scope is the columns to try first if keys have to be recomputed.
func (s *Stage) choose(scope []string) {
	if linear(s.Query.Root) {
		s.Method = ByRows
		if len(identity(s.Table)) == 0 {
			const why = "rows cannot be found by columns of JSON, ARRAY, STRUCT or INTERVAL alone; select one of another type too"
			s.Method, s.Keys = Whole, untraced(s.Query, why)
		}
		return
	}
	s.Method, s.Keys = ByKeys, Keys(s.Query, scope)
	if len(s.Table.Key) == 0 && len(s.Keys.traced()) < len(s.Keys.Inputs) {
		if wider := Keys(s.Query, identity(s.Table)); len(wider.traced()) > len(s.Keys.traced()) {
			s.Keys = wider
		}
	}
	if len(s.Keys.traced()) == 0 {
		s.Method = Whole
	}
}

// last returns the stage of the result.
func (p *planner) last(rows sql.Relation, result warehouse.Table) *Stage {
	stage := &Stage{Table: result, Query: p.finish(rows, result.Schema)}
	scope := result.Key
	if len(scope) == 0 {
		linked := columnSet{}.with(links(operatorOf(rows.Scan))...)
		for i, c := range rows.Cols {
			if linked.has(c) {
				scope = append(scope, result.Schema[i].Name)
			}
		}
	}
	stage.choose(scope)
	return stage
}

// add completes a stage whose table has some rows, of which the first columns are its key. It returns a scan of that
// table as cols.
func (p *planner) add(stage *Stage, rows sql.Relation, cols []sql.Column, keys int) sql.Scan {
	schema := stateSchema(cols)
	stage.Query = p.finish(rows, schema)
	text, err := render.GoogleSQL(stage.Query, func(name table.Name) (string, error) { return sql.Path(name), nil })
	i := slices.Index(p.texts, text)
	if err != nil || i < 0 && len(p.stages) == len(p.names) {
		return nil
	}
	if i < 0 {
		i = len(p.stages)
		stage.Table = warehouse.Table{Name: p.names[i], Schema: schema}
		if keys > 0 {
			stage.Table.Key = schema[:keys].Names()
		}
		p.stages, p.texts = append(p.stages, stage), append(p.texts, text)
	}
	scan := sql.NewTableScan(p.stages[i].Table.Name, schema)
	scan.Cols = cols
	return scan
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// stateSchema names columns after their own names, in a way that every warehouse takes.
func stateSchema(cols []sql.Column) table.Schema {
	schema := make(table.Schema, len(cols))
	for i, c := range cols {
		name := strings.Trim(notInName.ReplaceAllString(strings.ToLower(c.Name), "_"), "_")
		schema[i] = table.Column{Name: fmt.Sprintf("s%d_%.60s", i+1, name), Type: c.Type}
	}
	return schema
}
