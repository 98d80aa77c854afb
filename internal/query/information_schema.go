package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

const informationSchema = "INFORMATION_SCHEMA"

// view is one of INFORMATION_SCHEMA's. Its rows begin with a table's project, dataset and name.
type view struct {
	columns table.Schema
	rows    func(Table) []table.Row
}

func texts(names ...string) table.Schema {
	return sql.Each(names, func(name string) table.Column { return table.Column{Name: name, Type: table.Of(table.KindString)} })
}

func integer(name string) table.Schema {
	return table.Schema{{Name: name, Type: table.Of(table.KindInt64)}}
}

var views = map[string]view{
	"TABLES":        {texts("table_type", "is_insertable_into", "is_typed"), tableRows},
	"TABLE_OPTIONS": {texts("option_name", "option_type", "option_value"), optionRows},
	"VIEWS":         {texts("view_definition", "use_standard_sql"), viewRows},
	"COLUMNS": {
		slices.Concat(texts("column_name"), integer("ordinal_position"),
			texts("is_nullable", "data_type", "is_hidden", "is_system_defined", "is_partitioning_column"), integer("clustering_ordinal_position")),
		columnRows,
	},
	"COLUMN_FIELD_PATHS": {texts("column_name", "field_path", "data_type", "description"), pathRows},
}

// describe returns a view of INFORMATION_SCHEMA over a dataset. With none or a region, that is the request's, or else all.
func (s scope) describe(ctx context.Context, dataset string, written table.Name) (Table, error) {
	project, name := table.String(cmp.Or(s.Project, s.request.Project, "sluice")), strings.ToUpper(written.Table)
	names := s.Catalog.Names()
	var rows []table.Row
	if name == "SCHEMATA" {
		for _, dataset := range Datasets(names) {
			rows = append(rows, table.Row{project, table.String(dataset)})
		}
		return constant(written, texts("catalog_name", "schema_name"), rows), nil
	}
	v, known := views[name]
	if !known {
		others := strings.Join(slices.Sorted(maps.Keys(views)), ", ")
		return Table{}, &NotFoundError{written, fmt.Sprintf("%s has no %s here; it has %s and SCHEMATA", informationSchema, written.Table, others)}
	}
	if dataset = cmp.Or(dataset, s.request.Dataset); dataset != "" && !strings.HasPrefix(strings.ToLower(dataset), "region-") {
		all := Datasets(names)
		if names = slices.DeleteFunc(names, func(name table.Name) bool { return name.Dataset != dataset }); len(names) == 0 {
			return Table{}, &NotFoundError{written, fmt.Sprintf("dataset %q not found%s", dataset, fault.Hint(dataset, all))}
		}
	}
	for _, name := range names {
		t, err := s.Catalog.Find(ctx, name)
		if _, gone := errors.AsType[*NotFoundError](err); gone {
			continue
		} else if err != nil {
			return Table{}, err
		}
		for _, row := range v.rows(t) {
			rows = append(rows, append(table.Row{project, table.String(name.Dataset), table.String(name.Table)}, row...))
		}
	}
	return constant(written, slices.Concat(texts("table_catalog", "table_schema", "table_name"), v.columns), rows), nil
}

// Datasets lists those of some names, which are in order.
func Datasets(names []table.Name) []string {
	return slices.Compact(sql.Each(names, func(name table.Name) string { return name.Dataset }))
}

func constant(name table.Name, schema table.Schema, rows []table.Row) Table {
	return Table{Table: warehouse.Table{Name: name, Schema: schema}, Rows: sql.Values(schema, rows)}
}

func yesOrNo(yes bool) table.Value {
	if yes {
		return table.String("YES")
	}
	return table.String("NO")
}

func tableRows(t Table) []table.Row {
	kind := "BASE TABLE"
	if t.View != nil {
		kind = "VIEW"
	}
	return []table.Row{{table.String(kind), yesOrNo(false), yesOrNo(false)}}
}

func optionRows(t Table) []table.Row {
	if t.Description == "" {
		return nil
	}
	return []table.Row{{table.String("description"), table.String("STRING"), table.String(strconv.Quote(t.Description))}}
}

func viewRows(t Table) []table.Row {
	if t.View == nil {
		return nil
	}
	return []table.Row{{table.String(t.View.Text), yesOrNo(true)}}
}

func columnRows(t Table) (rows []table.Row) {
	for i, c := range t.Schema {
		clustered := table.Null
		if at := slices.Index(t.Cluster, c.Name); at >= 0 {
			clustered = table.Int64(int64(at + 1))
		}
		rows = append(rows, table.Row{
			table.String(c.Name), table.Int64(int64(i + 1)), yesOrNo(!c.Required && c.Type.Kind != table.KindArray), table.String(c.Type.String()),
			yesOrNo(false), yesOrNo(false), yesOrNo(t.Partition != nil && t.Partition.Column == c.Name), clustered,
		})
	}
	return rows
}

func pathRows(t Table) (rows []table.Row) {
	var add func(column, path string, c table.Column)
	add = func(column, path string, c table.Column) {
		description := table.Null
		if c.Description != "" {
			description = table.String(c.Description)
		}
		rows = append(rows, table.Row{table.String(column), table.String(path), table.String(c.Type.String()), description})
		for _, field := range cmp.Or(c.Type.Elem, &c.Type).Fields {
			add(column, path+"."+field.Name, field)
		}
	}
	for _, c := range t.Schema {
		add(c.Name, c.Name, c)
	}
	return rows
}
