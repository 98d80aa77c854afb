package script

import (
	"fmt"
	"slices"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

const maxClusterColumns = 4

var clusterable = []table.Kind{
	table.KindBool, table.KindInt64, table.KindNumeric, table.KindBigNumeric, table.KindString,
	table.KindDate, table.KindDatetime, table.KindTimestamp,
}

// Clustering returns the columns by which BigQuery clusters a table: those asked for or else
// its key, as far as BigQuery takes them.
func Clustering(t warehouse.Table) table.Schema {
	names := t.Cluster
	if len(names) == 0 {
		names = t.Key
	}
	picked := slices.DeleteFunc(t.Schema.Pick(names...), func(c table.Column) bool { return !slices.Contains(clusterable, c.Type.Kind) })
	return picked[:min(len(picked), maxClusterColumns)]
}

// layout is the clauses of CREATE TABLE that partition and cluster a table.
func layout(t warehouse.Table) string {
	var clauses string
	if p := t.Partition; p != nil {
		c := t.Schema.Pick(p.Column)[0]
		by := fmt.Sprintf("%s_TRUNC(%s, %s)", c.Type.Kind, sql.Ident(c.Name), p.Granularity)
		if c.Type.Kind == table.KindDate && p.Granularity == "DAY" {
			by = sql.Ident(c.Name)
		}
		clauses = " PARTITION BY " + by
	}
	if cluster := Clustering(t); len(cluster) > 0 {
		clauses += " CLUSTER BY " + columns("", cluster)
	}
	return clauses
}

// pruning returns the columns on which a range lets BigQuery skip parts of a table.
func pruning(t warehouse.Table) table.Schema {
	pruned := Clustering(t)
	if p := t.Partition; p != nil && pruned.Index(p.Column) < 0 {
		pruned = append(pruned, t.Schema.Pick(p.Column)...)
	}
	return pruned
}

// bounds aggregates the range of each column. BigQuery prunes by a variable, but not by a subquery.
func bounds(pruned table.Schema) []field {
	var fields []field
	for i, c := range pruned {
		name := sql.Ident(c.Name)
		fields = append(fields,
			field{table.Column{Name: fmt.Sprint("low", i), Type: c.Type}, "MIN(" + name + ")"},
			field{table.Column{Name: fmt.Sprint("high", i), Type: c.Type}, "MAX(" + name + ")"},
			integer(fmt.Sprint("nulls", i), "COUNT(*) - COUNT("+name+")"))
	}
	return fields
}

// within returns conditions that keep the stored rows to the bounds in a variable.
func within(variable string, pruned table.Schema) []string {
	conditions := make([]string, len(pruned))
	for i, c := range pruned {
		format := "(%[1]s BETWEEN %[2]s.low%[3]d AND %[2]s.high%[3]d OR (%[1]s IS NULL AND %[2]s.nulls%[3]d > 0))"
		if c.Required {
			format = "(%[1]s BETWEEN %[2]s.low%[3]d AND %[2]s.high%[3]d)"
		}
		conditions[i] = fmt.Sprintf(format, stored+"."+sql.Ident(c.Name), variable, i)
	}
	return conditions
}
