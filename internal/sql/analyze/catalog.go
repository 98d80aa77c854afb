package analyze

import (
	"fmt"
	"slices"
	"strings"

	gsql "github.com/goccy/go-googlesql"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// catalogFor returns a catalog of only the tables that the query mentions, and their schemas.
func (a *Analyzer) catalogFor(s *syntax, tables sql.Catalog) (gsql.CatalogNode, sql.Schemas, error) {
	if len(s.mentions) == 0 {
		return a.builtins, nil, nil
	}
	if tables == nil {
		tables = sql.Schemas{}
	}
	root := must(gsql.NewSimpleCatalog("tables", a.types.factory))
	datasets := map[string]*gsql.SimpleCatalog{"": root}
	schemas, spellings := sql.Schemas{}, map[string]table.Name{}
	for _, m := range s.mentions {
		schema, ok := tables.Schema(m.name)
		if !ok {
			return nil, nil, errorAt(s.source.original, m.span.Start, missingTable(m.name, tables.Names()))
		}
		// The analyzer's catalogs ignore letter case.
		folded, dataset := strings.ToLower(m.name.String()), strings.ToLower(m.name.Dataset)
		if other, seen := spellings[folded]; other == m.name {
			continue
		} else if seen {
			return nil, nil, errorAt(s.source.original, m.span.Start, fmt.Sprintf("one query cannot read both %s and %s; rename one", other, m.name))
		}
		schemas[m.name], spellings[folded] = schema, m.name
		check(a.nested(datasets, dataset).AddTable(a.newTable(m.name.Table, schema)))
	}
	catalog := must(gsql.NewMultiCatalogCreate("query", []gsql.CatalogNode{root, a.builtins}))
	s.catalog = root
	return catalog, schemas, nil
}

// nested returns the catalog at a dotted path, which it adds to those that are known if need be.
func (a *Analyzer) nested(known map[string]*gsql.SimpleCatalog, path string) *gsql.SimpleCatalog {
	if known[path] == nil {
		dot := strings.LastIndexByte(path, '.')
		known[path] = must(gsql.NewSimpleCatalog(path[dot+1:], a.types.factory))
		check(a.nested(known, path[:max(dot, 0)]).AddCatalog(known[path]))
	}
	return known[path]
}

func (a *Analyzer) newTable(name string, schema table.Schema) *gsql.SimpleTable {
	made := must(gsql.NewSimpleTable(name, 0))
	for _, c := range schema {
		check(made.AddColumn2(must(gsql.NewSimpleColumn(name, c.Name, a.types.make(c.Type), false, true)), true))
	}
	return made
}

func missingTable(name table.Name, known []table.Name) string {
	slices.SortFunc(known, table.Name.Compare)
	written := strings.TrimPrefix(name.String(), ".")
	message := fmt.Sprintf("table %q not found", written)
	if hint := fault.DidYouMean(written, sql.Each(known, table.Name.String)); hint != "" {
		return message + hint
	}
	if i := slices.IndexFunc(known, func(k table.Name) bool { return strings.EqualFold(k.Table, name.Table) }); i >= 0 {
		return fmt.Sprintf("%s; did you mean %q?", message, known[i])
	}
	if name.Dataset == "" || strings.Contains(name.Dataset, ".") {
		return message + "; name a table as DATASET.TABLE"
	}
	return message
}
