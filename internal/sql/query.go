package sql

import (
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/sluice/internal/table"
)

// Query is an analysed query. It is immutable: the methods that change one return a copy.
type Query struct {
	// Text is the GoogleSQL that was analysed, or empty for a query that was built as a tree.
	Text string
	// Schema describes the result. No column is required.
	Schema table.Schema
	// Root gives the rows, and Outputs picks one of its columns for each of Schema's.
	Root    Scan
	Outputs []Output
	// Refs has an entry for each reference to a table, in the order of the text or the tree.
	Refs []Ref
	// Params holds the values that With gave, by lower-case name.
	Params map[string]table.Value
	// Tick is the instant that At gave, or zero.
	Tick time.Time
	// Layout locates what a renderer replaces in Text.
	Layout Layout
}

// Output is a column of a query's result.
type Output struct {
	Name   string
	Column Column
	// Offset is where the column's expression starts in the text as it was given, or 0 if that is not known.
	Offset int
}

// RefID identifies one occurrence of a table in a query.
type RefID int64

// Ref is one occurrence of a table in a query.
type Ref struct {
	ID RefID
	// Name is the table that the reference reads, unless it is Bound.
	Name table.Name
	// Schema holds the columns that the reference exposes. What it reads may have more.
	Schema table.Schema
	// Bound, if set, is read in place of the table.
	Bound *Query
	// Span covers the table's name in the text.
	Span Span
	// Alias is the name that the text uses for the table without declaring it, or empty if it declares one.
	Alias string
}

// Span is a range of bytes in a query's text.
type Span struct{ Start, End int }

// Layout locates parts of a query's text.
type Layout struct {
	// End is where the query ends, before any semicolon or comment.
	End int
	// Params are the uses of parameters, and Clocks the calls of CURRENT_DATE and its kin.
	Params []ParamUse
	Clocks []ClockUse
	// Aliases give columns the names that they have in the query's Schema but not in its text.
	// If that cannot be done by adding to the text, Misnamed is set.
	Aliases  []Alias
	Misnamed bool
}

// Alias is a name to add to the text.
type Alias struct {
	Offset int
	Name   string
}

// ParamUse is a parameter in the text.
type ParamUse struct {
	Span Span
	Param
}

// ClockUse is a call that reads the clock. Span covers the whole call, or if it has a
// time zone as its argument, all before that argument.
type ClockUse struct {
	Span    Span
	Kind    table.Kind
	HasZone bool
}

// OnlyPicks reports whether the query gives columns of tables as they are, and the test holds for each of those.
func (q *Query) OnlyPicks(from func(table.Name) bool) bool {
	return !Contains(q.Root, func(n Node) bool {
		switch n := n.(type) {
		case *TableScan:
			if ref, _ := q.Ref(n.Ref); ref.Bound != nil {
				return !ref.Bound.OnlyPicks(from)
			}
			return !from(n.Name)
		case *SetOp:
			return n.Kind != UnionAll
		}
		return true
	})
}

// New returns a query with no text that gives the outputs of root.
func New(root Scan, outputs ...Output) *Query { return new(Query).Derive(root, outputs...) }

// Derive is New for a tree made of parts of q's: it keeps q's bindings, renamings, parameters and tick.
func (q *Query) Derive(root Scan, outputs ...Output) *Query {
	derived := &Query{Root: root, Outputs: outputs, Params: q.Params, Tick: q.Tick}
	derived.Schema = Each(outputs, func(o Output) table.Column { return table.Column{Name: o.Name, Type: o.Column.Type} })
	seen := map[RefID]bool{}
	Walk(root, func(n Node) bool {
		if scan, ok := n.(*TableScan); ok && !seen[scan.Ref] {
			seen[scan.Ref] = true
			ref := Ref{ID: scan.Ref, Name: scan.Name, Schema: scan.Schema}
			if old, ok := q.Ref(scan.Ref); ok {
				ref.Name, ref.Bound = old.Name, old.Bound
			}
			derived.Refs = append(derived.Refs, ref)
		}
		return true
	})
	return derived
}

// Named returns an output for each column, under the column's own name.
func Named(columns ...Column) []Output {
	return Each(columns, func(c Column) Output { return Output{Name: c.Name, Column: c} })
}

// Select returns a query for the given columns of all rows of a table.
func Select(name table.Name, schema table.Schema) *Query {
	scan := NewTableScan(name, schema)
	return New(scan, Named(scan.Cols...)...)
}

// Values returns a query that gives the rows, of which there may be none.
func Values(schema table.Schema, rows []table.Row) *Query {
	scan := &ValuesScan{Cols: newColumns(schema), Rows: rows}
	return New(scan, Named(scan.Cols...)...)
}

// Concat returns a query for the rows of one or more that have the same columns.
func Concat(parts ...*Query) *Query {
	if len(parts) == 1 {
		return parts[0]
	}
	union := &SetOp{Kind: UnionAll, Cols: newColumns(parts[0].Schema)}
	for range parts {
		scan := NewTableScan(table.Name{Table: "part"}, parts[0].Schema)
		union.Inputs = append(union.Inputs, Relation{Scan: scan, Cols: scan.Cols})
	}
	q := New(union, Named(union.Cols...)...)
	for i, part := range parts {
		q.Refs[i].Bound = part
	}
	return q
}

// Typed returns an Error's Untyped query with the columns that its result was found to have.
func (q *Query) Typed(schema table.Schema) *Query {
	root := *q.Root.(*OpaqueScan)
	root.Cols = newColumns(schema)
	typed := *q
	typed.Root, typed.Outputs, typed.Schema = &root, Named(root.Cols...), schema.Nullable()
	return &typed
}

// Ref returns the reference with the given ID.
func (q *Query) Ref(id RefID) (Ref, bool) {
	if i := slices.IndexFunc(q.Refs, func(r Ref) bool { return r.ID == id }); i >= 0 {
		return q.Refs[i], true
	}
	return Ref{}, false
}

// Tables lists the tables that running the query reads, through its bindings, sorted and each once.
func (q *Query) Tables() []table.Name {
	var names []table.Name
	for _, ref := range q.Refs {
		if ref.Bound != nil {
			names = append(names, ref.Bound.Tables()...)
		} else {
			names = append(names, ref.Name)
		}
	}
	slices.SortFunc(names, table.Name.Compare)
	return slices.Compact(names)
}

// Bind makes each of q's own references to a table read a query instead, in place of any earlier
// binding. Columns match by name: to must have those that the reference exposes, with the same types.
// It has its own parameters and bindings, so it may read the very table that it stands for.
func (q *Query) Bind(name table.Name, to *Query) *Query {
	return q.editRefs(func(ref *Ref) {
		if ref.Name == name {
			ref.Bound = to
		}
	})
}

// BindRef is Bind for one reference.
func (q *Query) BindRef(id RefID, to *Query) *Query {
	return q.editRefs(func(ref *Ref) {
		if ref.ID == id {
			ref.Bound = to
		}
	})
}

// Rename makes the query, and those bound in it, read another table with the same columns.
func (q *Query) Rename(from, to table.Name) *Query {
	return q.editRefs(func(ref *Ref) {
		if ref.Name == from {
			ref.Name = to
		}
		if ref.Bound != nil {
			ref.Bound = ref.Bound.Rename(from, to)
		}
	})
}

func (q *Query) editRefs(edit func(*Ref)) *Query {
	edited := *q
	edited.Refs = slices.Clone(q.Refs)
	for i := range edited.Refs {
		edit(&edited.Refs[i])
	}
	return &edited
}

// With gives values to parameters, in addition to earlier ones. It does not reach into bound queries.
func (q *Query) With(params map[string]table.Value) *Query {
	edited := *q
	edited.Params = make(map[string]table.Value, len(q.Params)+len(params))
	maps.Copy(edited.Params, q.Params)
	for name, value := range params {
		edited.Params[strings.ToLower(name)] = value
	}
	return &edited
}

// At makes CURRENT_TIMESTAMP and its kin give tick, also in bound queries that have no tick of their own.
func (q *Query) At(tick time.Time) *Query {
	edited := *q
	edited.Tick = tick
	return &edited
}
