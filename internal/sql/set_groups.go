package sql

import (
	"slices"

	"example.com/sluice/internal/table"
)

// Distinct reports whether the operator gives each row once.
func (k SetKind) Distinct() bool {
	return k == UnionDistinct || k == IntersectDistinct || k == ExceptDistinct
}

// AsGroups spells a set operation that is Distinct as groups of all its inputs' rows. Those pass through
// regroup, which may change what counts as one value.
func (s *SetOp) AsGroups(regroup func(*Aggregate) Scan) Scan {
	int64Type := table.Of(table.KindInt64)
	integer := func(n int) Expr { return &Const{Type: int64Type, Value: table.Int64(int64(n))} }
	side, all := NewColumn("", int64Type), &SetOp{Kind: UnionAll}
	groups := &Aggregate{Input: all}
	for _, c := range s.Cols {
		united := NewColumn(c.Name, c.Type)
		all.Cols = append(all.Cols, united)
		groups.Keys = append(groups.Keys, Computed{Column: c, Expr: united.Read()})
	}
	all.Cols = append(all.Cols, side)
	for i, input := range s.Inputs {
		number := Computed{Column: NewColumn("", int64Type), Expr: integer(i)}
		numbered := &Project{Input: input.Scan, Computed: []Computed{number}}
		all.Inputs = append(all.Inputs, Relation{Scan: numbered, Cols: append(slices.Clip(input.Cols), number.Column)})
	}
	// A row of EXCEPT is in no input after the first, and one of INTERSECT is in all.
	test, want := AggregateCall{Column: NewColumn("", int64Type), Name: "max", Args: []Expr{side.Read()}}, 0
	switch s.Kind {
	case UnionDistinct:
		return regroup(groups)
	case IntersectDistinct:
		test.Name, test.Distinct, want = "count", true, len(s.Inputs)
	}
	groups.Calls = []AggregateCall{test}
	return &Filter{Input: regroup(groups), Where: Predicate(OpEqual, test.Column.Read(), integer(want))}
}
