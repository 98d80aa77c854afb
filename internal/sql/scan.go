package sql

import (
	"slices"
	"sync/atomic"

	"example.com/sluice/internal/table"
)

// lastID numbers columns and table references across the process, so that parts of different
// trees can be combined. Rendered SQL does not depend on the numbers.
var lastID atomic.Int64

// ColumnID identifies a column.
type ColumnID int64

// Column is a value that one scan defines, and that expressions above that scan read.
type Column struct {
	ID ColumnID
	// Name is for people. It need not be unique.
	Name string
	Type table.Type
	// Collated says that the text gives the value, or a part of it, a collation. The tree does not depend on that.
	Collated bool
}

// NewColumn returns a column with an ID that no other has.
func NewColumn(name string, t table.Type) Column {
	return Column{ID: ColumnID(lastID.Add(1)), Name: name, Type: t}
}

// Node is a Scan or an Expr. Nodes are pointers, and immutable once they are part of a Query.
type Node interface{ mapChildren(m Mapper) Node }

// Scan gives rows. The two sides of a join must not define the same column: see Copy.
type Scan interface {
	Node
	// Columns lists all that can be read from the scan, used or not. The caller must not change it.
	Columns() []Column
}

// TableScan reads a table, or the query that is bound to its reference.
type TableScan struct {
	Ref RefID
	// Name is the table as first named. Query.Ref tells what the reference reads now.
	Name   table.Name
	Schema table.Schema
	// Cols has one column for each of Schema's.
	Cols []Column
}

// NewTableScan returns a new reference to a table.
func NewTableScan(name table.Name, schema table.Schema) *TableScan {
	return &TableScan{Ref: RefID(lastID.Add(1)), Name: name, Schema: schema, Cols: newColumns(schema)}
}

// ScanAs is NewTableScan with columns that are defined already, one for each of the schema's.
func ScanAs(name table.Name, schema table.Schema, cols []Column) *TableScan {
	scan := NewTableScan(name, schema)
	scan.Cols = cols
	return scan
}

func newColumns(schema table.Schema) []Column {
	columns := make([]Column, len(schema))
	for i, c := range schema {
		columns[i] = NewColumn(c.Name, c.Type)
	}
	return columns
}

// SingleRow gives one row with no columns, as a SELECT without FROM reads.
type SingleRow struct{}

// ValuesScan gives constant rows, possibly none.
type ValuesScan struct {
	Cols []Column
	Rows []table.Row
}

// Computed defines a column by an expression.
type Computed struct {
	Column Column
	Expr   Expr
}

// Project adds columns to its input's, and drops none. Its expressions read only the input.
type Project struct {
	Input    Scan
	Computed []Computed
}

// Filter keeps the rows for which Where is TRUE. WHERE, HAVING and QUALIFY are all filters.
type Filter struct {
	Input Scan
	Where Expr
}

// JoinKind says which rows without a match a join keeps.
type JoinKind uint8

// The kinds of join.
const (
	InnerJoin JoinKind = iota
	LeftJoin
	RightJoin
	FullJoin
)

// Join pairs rows. On is nil for a cross join; USING has become On and projections.
type Join struct {
	Kind        JoinKind
	Left, Right Scan
	On          Expr
}

// Unnest joins each input row to the elements of an array computed from it.
type Unnest struct {
	// Input is a SingleRow for a FROM clause that starts with UNNEST.
	Input   Scan
	Array   Expr
	Element Column
	// Offset, if set, is the element's position from 0.
	Offset *Column
	// On, if set, selects elements, and Outer keeps an input row that has none.
	On    Expr
	Outer bool
}

// Aggregate gives a row for each group. SELECT DISTINCT is an Aggregate with no Calls.
type Aggregate struct {
	Input Scan
	Keys  []Computed
	Calls []AggregateCall
	// Sets, unless nil, lists grouping sets as indexes into Keys, with ROLLUP and CUBE expanded.
	Sets [][]int
	// Groupings are the GROUPING calls.
	Groupings []Grouping
}

// Grouping defines a column that is 1 where Keys[Key] is not in the row's grouping set, else 0.
type Grouping struct {
	Column Column
	Key    int
}

// Analytic adds a column for each window function to its input's.
type Analytic struct {
	Input Scan
	Calls []AnalyticCall
}

// SetKind is a set operator.
type SetKind uint8

// The set operators.
const (
	UnionAll SetKind = iota
	UnionDistinct
	IntersectAll
	IntersectDistinct
	ExceptAll
	ExceptDistinct
)

// Relation is some of a scan's columns, in order. A column may repeat.
type Relation struct {
	Scan Scan
	Cols []Column
}

// SetOp combines two or more inputs, whose columns match Cols by position and type.
type SetOp struct {
	Kind   SetKind
	Inputs []Relation
	Cols   []Column
}

// Sort orders rows. The order lasts through Project, Limit and With only.
type Sort struct {
	Input Scan
	Keys  []SortKey
}

// Limit skips Offset rows and keeps Count. Either may be nil.
type Limit struct {
	Input         Scan
	Count, Offset Expr
}

// With names queries for the WithRefs in Body and in its later CTEs.
type With struct {
	CTEs []CTE
	Body Scan
}

// CTE is a named query. The analyzer gives no two in a query the same name.
type CTE struct {
	Name string
	Relation
}

// WithRef reads the CTE of that name, whose columns match Cols by position.
type WithRef struct {
	Name string
	Cols []Column
}

// Recursive is the scan of a recursive CTE: Base, then Step over the newest rows until there are none.
type Recursive struct {
	Base, Step Relation
	Distinct   bool
	Cols       []Column
}

// RecursiveRef reads the newest rows of the nearest Recursive around it, by position.
type RecursiveRef struct{ Cols []Column }

// OpaqueScan stands for a construct that the tree cannot hold, such as TABLESAMPLE.
// Its query can be rendered only from its text.
type OpaqueScan struct {
	What   string
	Inputs []Scan
	Cols   []Column
}

// The What of the opaque scans whose first input must be written as a table.
const (
	TableSample = "TABLESAMPLE"
	SystemTime  = "FOR SYSTEM_TIME AS OF"
)

// Columns implements Scan.
func (s *TableScan) Columns() []Column { return s.Cols }

// Columns implements Scan.
func (*SingleRow) Columns() []Column { return nil }

// Columns implements Scan.
func (s *ValuesScan) Columns() []Column { return s.Cols }

// Columns implements Scan.
func (s *Project) Columns() []Column {
	return slices.Concat(s.Input.Columns(), Each(s.Computed, func(c Computed) Column { return c.Column }))
}

// Columns implements Scan.
func (s *Filter) Columns() []Column { return s.Input.Columns() }

// Columns implements Scan.
func (s *Join) Columns() []Column { return slices.Concat(s.Left.Columns(), s.Right.Columns()) }

// Columns implements Scan.
func (s *Unnest) Columns() []Column {
	columns := slices.Concat(s.Input.Columns(), []Column{s.Element})
	if s.Offset != nil {
		columns = append(columns, *s.Offset)
	}
	return columns
}

// Columns implements Scan.
func (s *Aggregate) Columns() []Column {
	return slices.Concat(
		Each(s.Keys, func(c Computed) Column { return c.Column }),
		Each(s.Calls, func(c AggregateCall) Column { return c.Column }),
		Each(s.Groupings, func(g Grouping) Column { return g.Column }))
}

// Columns implements Scan.
func (s *Analytic) Columns() []Column {
	return slices.Concat(s.Input.Columns(), Each(s.Calls, func(c AnalyticCall) Column { return c.Column }))
}

// Columns implements Scan.
func (s *SetOp) Columns() []Column { return s.Cols }

// Columns implements Scan.
func (s *Sort) Columns() []Column { return s.Input.Columns() }

// Columns implements Scan.
func (s *Limit) Columns() []Column { return s.Input.Columns() }

// Columns implements Scan.
func (s *With) Columns() []Column { return s.Body.Columns() }

// Columns implements Scan.
func (s *WithRef) Columns() []Column { return s.Cols }

// Columns implements Scan.
func (s *Recursive) Columns() []Column { return s.Cols }

// Columns implements Scan.
func (s *RecursiveRef) Columns() []Column { return s.Cols }

// Columns implements Scan.
func (s *OpaqueScan) Columns() []Column { return s.Cols }
