package analyze

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	gsql "github.com/goccy/go-googlesql"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// copier copies one resolved statement into package sql's values.
type copier struct {
	syntax  *syntax
	schemas sql.Schemas
	columns map[int32]sql.Column
	// refs holds the reference for each mention, by its offset.
	refs   map[int]sql.RefID
	params map[string]table.Type
	clocks []sql.ClockUse
}

func newCopier(s *syntax, schemas sql.Schemas) *copier {
	return &copier{syntax: s, schemas: schemas, columns: map[int32]sql.Column{}, refs: map[int]sql.RefID{}, params: map[string]table.Type{}}
}

func (c *copier) query(statement *gsql.ResolvedQueryStmt) (*sql.Query, error) {
	q := &sql.Query{Text: c.syntax.source.original, Root: c.scan(must(statement.Query()))}
	resolved := must(statement.OutputColumnList())
	items := c.syntax.selectList()
	if len(items) != len(resolved) {
		items = nil
	}
	for i, r := range resolved {
		output := sql.Output{Name: must(r.Name()), Column: c.column(must(r.Column()))}
		if items != nil {
			output.Offset = items[i].span.Start
		}
		if t := output.Column.Type; contains(t, foreign) || contains(t, sql.IsRange) {
			name := typeName(must(must(r.Column()).Type()))
			return nil, errorAt(q.Text, output.Offset, fmt.Sprintf("column %d has the type %s, which Sluice cannot return or store; select values taken from it", i+1, name))
		}
		q.Outputs = append(q.Outputs, output)
	}
	if must(statement.IsValueTable()) && q.Outputs[0].Column.Type.Kind == table.KindStruct {
		spreadStruct(q)
	}
	for i, output := range q.Outputs {
		if name := repeatedField(output.Column.Type); name != "" {
			const message = "column %d holds a STRUCT with two fields named %q; give one another name with AS"
			return nil, errorAt(q.Text, output.Offset, fmt.Sprintf(message, i+1, name))
		}
	}
	nameOutputs(q, items)
	c.layOut(q)
	return q, nil
}

// repeatedField returns a name that two fields of a struct within t share. No result or table could tell them apart.
func repeatedField(t table.Type) string {
	if t.Elem != nil {
		return repeatedField(*t.Elem)
	}
	taken := map[string]bool{}
	for i, f := range t.Fields {
		name := t.Fields.Label(i)
		if taken[strings.ToLower(name)] {
			return name
		}
		taken[strings.ToLower(name)] = true
		if inner := repeatedField(f.Type); inner != "" {
			return inner
		}
	}
	return ""
}

// spreadStruct makes a column of each field of the only output, as BigQuery does for SELECT AS STRUCT.
func spreadStruct(q *sql.Query) {
	value, project := q.Outputs[0].Column, &sql.Project{Input: q.Root}
	q.Root, q.Outputs = project, nil
	for i, f := range value.Type.Fields {
		column := sql.NewColumn(f.Name, f.Type)
		column.Collated = value.Collated && contains(f.Type, func(t table.Type) bool { return t.Kind == table.KindString })
		project.Computed = append(project.Computed, sql.Computed{Column: column, Expr: &sql.Field{Expr: value.Read(), Index: i}})
		q.Outputs = append(q.Outputs, sql.Output{Name: f.Name, Column: column})
	}
}

// nameOutputs names columns as BigQuery does: f0_, f1_ for those without a name, and a_1 for a second a.
func nameOutputs(q *sql.Query, items []selectItem) {
	taken, unnamed := map[string]bool{}, 0
	for i := range q.Outputs {
		output := &q.Outputs[i]
		name := output.Name
		if name == "" || name[0] == '$' {
			name = fmt.Sprintf("f%d_", unnamed)
			unnamed++
		}
		for base, n := name, 1; taken[strings.ToLower(name)]; n++ {
			name = fmt.Sprintf("%s_%d", base, n)
		}
		taken[strings.ToLower(name)] = true
		switch {
		case name == output.Name:
		case items == nil || items[i].aliased:
			q.Layout.Misnamed = true
		default:
			q.Layout.Aliases = append(q.Layout.Aliases, sql.Alias{Offset: items[i].span.End, Name: name})
		}
		output.Name = name
		q.Schema = append(q.Schema, table.Column{Name: name, Type: output.Column.Type})
	}
}

func (c *copier) layOut(q *sql.Query) {
	for _, m := range c.syntax.mentions {
		q.Refs = append(q.Refs, sql.Ref{ID: c.ref(m), Name: m.name, Schema: c.schemas[m.name], Span: m.span, Alias: m.implicitAlias()})
	}
	for _, use := range c.syntax.params {
		use.Type = c.params[use.Name]
		q.Layout.Params = append(q.Layout.Params, use)
	}
	slices.SortFunc(c.clocks, func(a, b sql.ClockUse) int { return cmp.Compare(a.Span.Start, b.Span.Start) })
	q.Layout.Clocks, q.Layout.End = slices.Compact(c.clocks), c.syntax.end()
}

func (c *copier) ref(m mention) sql.RefID {
	if c.refs[m.span.Start] == 0 {
		c.refs[m.span.Start] = sql.NewTableScan(m.name, nil).Ref
	}
	return c.refs[m.span.Start]
}

func (c *copier) column(r *gsql.ResolvedColumn) sql.Column {
	id := must(r.ColumnId())
	column, ok := c.columns[id]
	if !ok {
		column = sql.NewColumn(must(r.Name()), copyType(must(r.Type())))
		column.Collated = annotated(r.TypeAnnotationMap())
		c.columns[id] = column
	}
	return column
}

func (c *copier) columnList(list []*gsql.ResolvedColumn, err error) []sql.Column {
	return sql.Each(must(list, err), c.column)
}

// span locates a node in the original text. It is zero for one that the analyzer added.
func (c *copier) span(node gsql.ResolvedNode) sql.Span {
	if location := must(node.GetParseLocationRangeOrNULL()); location != nil {
		return c.syntax.spanOf(location)
	}
	return sql.Span{}
}
