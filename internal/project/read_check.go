package project

import (
	"example.com/sluice/internal/model"
	"example.com/sluice/internal/project/document"
	"example.com/sluice/internal/table"
)

var checkKinds = []model.CheckKind{model.NotNull, model.Unique, model.AcceptedValues, model.References, model.CustomSQL}

func readCheck(v document.Value, spec *model.Spec) (check model.CheckSpec) {
	sound := v.Sound(func() {
		v.Fields(func(f *document.Fields) {
			check.Name = f.Get("name").Text()
			for _, kind := range checkKinds {
				switch rule := f.Get(string(kind)); {
				case !rule.Given():
				case check.Kind != "":
					rule.Faultf("this check has both %s and %s; begin each with a dash of its own", check.Kind, kind)
				default:
					check.Kind = kind
					readRule(rule, &check, spec)
				}
			}
		})
	})
	switch {
	case !sound:
	case check.Kind == "":
		v.Faultf("a check needs one of not_null, unique, accepted_values, references and sql, with a value")
	case check.Kind == model.CustomSQL && check.Name == "":
		v.Faultf("a sql check needs name, by which a failure is reported")
	}
	return check
}

func readRule(rule document.Value, check *model.CheckSpec, spec *model.Spec) {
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
		check.SQL = readSQL(rule, spec)
	}
}
