package model

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

var exportName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]{0,47}$`)

func (u *unit) exportName() string { return cmp.Or(u.Export.Name, u.Name.Table) }

// claimExport applies the rules on an export that need no types.
func (c *compiler) claimExport(u *unit) {
	if u.Export == nil {
		return
	}
	name, at := u.exportName(), u.Origin.At("export.name")
	switch other := c.exports[strings.ToLower(name)]; {
	case !exportName.MatchString(name):
		u.faults.Addf(at, "export name %q cannot name a CQL table; set export.name to a letter and then at most 47 letters, digits or underscores", name)
	case strings.HasPrefix(strings.ToLower(name), "sluice_"):
		u.faults.Addf(at, "export name %q begins with sluice_, which is reserved; set another export.name", name)
	case other != nil:
		u.faults.Addf(at, "export name %q is also that of %s; set another export.name", name, other.Name)
	default:
		c.exports[strings.ToLower(name)] = u.Spec
	}
}

// givesOneRow reports whether a scan plainly gives at most one row, as an aggregate with no GROUP BY does.
func givesOneRow(scan sql.Scan) bool {
	switch scan := scan.(type) {
	case *sql.SingleRow:
		return true
	case *sql.Aggregate:
		return len(scan.Keys) == 0 && scan.Sets == nil
	case *sql.Project:
		return givesOneRow(scan.Input)
	case *sql.Filter:
		return givesOneRow(scan.Input)
	case *sql.With:
		return givesOneRow(scan.Body)
	default:
		return false
	}
}

// resolveExport fills in what the export leaves out, or returns nil if the model has none. The query is nil if it has no types yet.
func (u *unit) resolveExport(schema table.Schema, query *sql.Query) *Export {
	if u.Export == nil {
		return nil
	}
	before, r := len(u.faults), u.resolver(schema)
	key, keyPath := u.Export.Key, "export.key"
	switch {
	case key != nil:
	case u.Strategy == Merge:
		if u.faults.Err() != nil { // merge_key may be at fault, and once is enough
			return nil
		}
		key, keyPath = u.MergeKey, "merge_key"
	case u.Strategy != Replace || query != nil && !givesOneRow(query.Root):
		u.faults.Addf(u.Origin.At("export"), "export needs key, the columns by which features are looked up, or key: [] for a table of one row")
	}
	export := &Export{
		Name: u.exportName(),
		Key: r.columnsExcept(keyPath, key, "be part of an export's key",
			table.KindFloat64, table.KindInterval, table.KindJSON, table.KindArray, table.KindStruct),
		Columns:  schema.Names(),
		TTL:      u.Export.TTL,
		History:  u.Export.History,
		AllowPII: r.Columns("export.allow_pii", u.Export.AllowPII),
		Defaults: u.Export.Defaults,
	}
	if u.Export.Columns != nil {
		export.Columns = r.Columns("export.columns", u.Export.Columns)
	}
	export.Columns = slices.DeleteFunc(export.Columns, func(name string) bool { return slices.Contains(export.Key, name) })
	if len(u.faults) > before {
		return nil
	}
	if len(export.Columns) == 0 {
		u.faults.Addf(u.Origin.At("export.columns"), "export has no columns besides its key; add one, such as TRUE AS present")
	}
	export.Defaults.Check(schema.Pick(export.Key...), schema.Pick(export.Columns...), &u.faults)
	return export
}

func (c *compiler) checkExportedPII(u *unit, m *Model) {
	if m.Export == nil {
		return
	}
	for _, name := range m.PII {
		if slices.Contains(m.Export.AllowPII, name) {
			continue
		}
		what, path, listed, remedy := "column", "export.columns", u.Export.Columns, "list only other columns in export.columns"
		if slices.Contains(m.Export.Key, name) {
			what, path, listed, remedy = "key column", "export.key", u.Export.Key, "choose another key"
		} else if !slices.Contains(m.Export.Columns, name) {
			continue
		}
		if i := slices.IndexFunc(listed, func(n string) bool { return strings.EqualFold(n, name) }); i >= 0 {
			path = item(path, i)
		}
		why := "is tagged pii"
		if origin := c.piiOrigin(ColumnName{u.Name, name}); origin.Table != u.Name {
			why = "is computed from " + origin.String() + ", which is pii"
		}
		u.faults.Addf(u.Origin.At(path), "exported %s %q %s; %s, or add it to export.allow_pii", what, name, why, remedy)
	}
}

// piiOrigin follows a pii column back to one that is tagged.
func (c *compiler) piiOrigin(column ColumnName) ColumnName {
	for {
		m := c.graph.models[column.Table]
		if m == nil || containsFold(m.Spec.PII, column.Column) {
			return column
		}
		inputs := m.Direct.Lineage[m.Table.Schema.Index(column.Column)]
		column = inputs[slices.IndexFunc(inputs, c.isPII)]
	}
}
