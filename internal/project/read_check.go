package project

import (
	"slices"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/model"
	"example.com/sluice/internal/project/document"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

var checkKinds = []model.CheckKind{model.NotNull, model.Unique, model.AcceptedValues, model.References, model.CustomSQL, model.NewestRow}

func readChecks(v document.Value, origin model.Origin) []model.CheckSpec {
	var checks []model.CheckSpec
	for _, item := range v.Items() {
		var check model.CheckSpec
		if item.Sound(func() { check = readCheck(item, origin) }) {
			checks = append(checks, check)
		}
	}
	return checks
}

func readCheck(v document.Value, origin model.Origin) (check model.CheckSpec) {
	check.Path = v.Path()
	sound := v.Sound(func() {
		v.Fields(func(f *document.Fields) {
			check.Name = f.Get("name").Text()
			check.Warns = document.Choice(f.Get("severity"), "error", "warn") == "warn"
			for _, kind := range checkKinds {
				switch rule := f.Get(string(kind)); {
				case !rule.Given():
				case check.Kind != "":
					rule.Faultf("this check has both %s and %s; begin each with a dash of its own", check.Kind, kind)
				default:
					check.Kind = kind
					readRule(rule, &check, origin)
				}
			}
		})
	})
	switch {
	case !sound:
	case check.Kind == "":
		v.Faultf("a check needs one of not_null, unique, accepted_values, references, sql and newest_row, with a value")
	case check.Kind == model.CustomSQL && check.Name == "":
		v.Faultf("a sql check needs name, by which a failure is reported")
	}
	return check
}

func readRule(rule document.Value, check *model.CheckSpec, origin model.Origin) {
	switch check.Kind {
	case model.NotNull, model.Unique:
		if check.Columns = rule.Names(); len(rule.Items()) == 0 {
			rule.Faultf("%s needs at least one column", check.Kind)
		}
	case model.AcceptedValues:
		rule.Fields(func(f *document.Fields) {
			check.Columns = []string{f.Need("column", "the column to check").Text()}
			values := f.Need("values", "the list of what it may hold")
			for _, item := range values.Items() {
				if !item.Given() {
					item.Faultf("NULL is always accepted; remove it here, and use not_null to refuse it")
				}
				check.Values = append(check.Values, item.Text())
			}
			if values.Given() && len(check.Values) == 0 {
				values.Faultf("values needs at least one value")
			}
		})
	case model.References:
		rule.Fields(func(f *document.Fields) {
			check.Columns = []string{f.Need("column", "the column to check").Text()}
			check.Table, _ = document.Parsed(f.Need("table", "the DATASET.TABLE that it refers to"), table.ParseName)
			check.To = f.Need("to", "the column of that table").Text()
		})
	case model.CustomSQL:
		check.SQL = readSQL(rule, origin)
	case model.NewestRow:
		rule.Fields(func(f *document.Fields) {
			check.Columns = []string{f.Need("column", "the column that has a row's time").Text()}
			check.MaxAge = duration(f.Need("max_age", "how old the newest row may be, such as 6h"))
		})
	}
}

func (s *Source) readChecks(v document.Value, origin model.Origin) {
	for _, e := range v.Entries() {
		if uncovered := s.uncovered(e.Key); uncovered != "" && !s.isHistory(e.Key) {
			e.Faultf("checks has %s", uncovered)
		}
		if s.Checks == nil {
			s.Checks = map[string][]model.CheckSpec{}
		}
		s.Checks[e.Key] = readChecks(e.Value, origin)
	}
}

// checkCheckedTables finds the checks whose tables a source does not have.
func (p *Project) checkCheckedTables(source Source, faults *fault.List) {
	snapshot, known := p.Snapshots[source.Name]
	names := sql.Each(snapshot, func(t SourceTable) string { return t.Name })
	for name := range source.Checks {
		if known && !slices.Contains(names, name) {
			faults.Addf(p.origin.At("sources."+source.Name+".checks."+name), "table %q not found in %s%s", name, source.Name, fault.Hint(name, names))
		}
	}
}
