package model

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// MaxColumns is BigQuery's limit on a table's columns.
const MaxColumns = 10_000

var reservedPrefixes = []string{
	table.HiddenPrefix, "_partition", "_table_", "_file_", "_row_timestamp", "__root__", "_colidentifier",
	"_change_sequence_number", "_change_type", "_change_timestamp",
}

// CheckColumnName says why a table cannot have a column of that name, or returns nil.
func CheckColumnName(name string) error {
	const longest = 300
	if name == "" {
		return errors.New("a column needs a name")
	}
	if utf8.RuneCountInString(name) > longest {
		return fmt.Errorf("a column's name may have at most %d characters", longest)
	}
	if i := strings.IndexFunc(name, forbiddenInColumn); i >= 0 {
		r, _ := utf8.DecodeRuneInString(name[i:])
		return fmt.Errorf("column %q has %q in its name, which BigQuery forbids; rename it", name, r)
	}
	for _, prefix := range reservedPrefixes {
		if strings.HasPrefix(strings.ToLower(name), prefix) {
			return fmt.Errorf("column %q begins with %s, which is reserved; rename it", name, name[:len(prefix)])
		}
	}
	return nil
}

func forbiddenInColumn(r rune) bool {
	return unicode.IsControl(r) || strings.ContainsRune("!\"$()*,./;?@[\\]^`{}~", r)
}

// The analyzer, like BigQuery's console, calls a column with no name f0_, and a second column a a_1.
// A table's columns must be named by its query.
var (
	madeUpName = regexp.MustCompile(`^f\d+_$`)
	numbered   = regexp.MustCompile(`_\d+$`)
)

// checkResult reports whether the query's columns can be stored, and fit the schema if there is one.
func (u *unit) checkResult(query *sql.Query) bool {
	before := len(u.faults)
	if len(query.Outputs) > MaxColumns {
		u.faults.Addf(u.Origin.At("query"), "the query gives %d columns, and a table may have at most %d", len(query.Outputs), MaxColumns)
		return false
	}
	seen := make(map[string]bool, len(query.Outputs))
	for i, output := range query.Outputs {
		err := CheckColumnName(output.Name)
		own := output.Column.Name
		renamed := query.Layout.Misnamed || slices.ContainsFunc(query.Layout.Aliases, func(a sql.Alias) bool { return a.Name == output.Name })
		switch {
		case renamed && (own == "" || own[0] == '$') && madeUpName.MatchString(output.Name):
			err = fmt.Errorf("column %d of the query has no name; add AS and a name", i+1)
		case renamed && seen[strings.ToLower(numbered.ReplaceAllString(output.Name, ""))]:
			err = fmt.Errorf("the query gives two columns called %q; rename one with AS", numbered.ReplaceAllString(output.Name, ""))
		case output.Column.Collated && u.Strategy != View:
			err = fmt.Errorf("column %s has a collation, which a table does not keep; select each collated STRING as COLLATE(x, ''), "+
				"and apply COLLATE where the model is read", output.Name)
		case err == nil:
			err = checkFields(output.Name, output.Column.Type)
		}
		if err != nil {
			u.faults.Addf(u.Origin.Within("query", output.Offset), "%v", err)
		}
		seen[strings.ToLower(output.Name)] = true
	}
	if len(u.faults) == before && u.Schema != nil {
		u.matchSchema(query)
	}
	return len(u.faults) == before
}

func checkFields(column string, t table.Type) error {
	if t.Kind == table.KindArray {
		t = *t.Elem
	}
	for i, field := range t.Fields {
		if field.Name == "" || t.Fields.Index(field.Name) != i {
			return fmt.Errorf("field %d of column %q needs a name of its own; add AS and a name", i+1, column)
		}
		if err := checkFields(column+"."+field.Name, field.Type); err != nil {
			return err
		}
	}
	return nil
}

func (u *unit) matchSchema(query *sql.Query) {
	var extra []string
	for _, c := range query.Schema {
		if u.Schema.Index(c.Name) < 0 {
			extra = append(extra, c.Name)
		}
	}
	for i, want := range u.Schema {
		entry := item("schema", i)
		at := query.Schema.Index(want.Name)
		if at < 0 {
			u.faults.Addf(u.Origin.At(entry+".name"), "schema has column %q, which the query does not give%s", want.Name, fault.DidYouMean(want.Name, extra))
			if meant, ok := fault.Closest(want.Name, extra); ok {
				extra = slices.DeleteFunc(extra, func(name string) bool { return name == meant })
			}
		} else if got := query.Schema[at].Type; !fits(got, want.Type) {
			u.faults.Addf(u.Origin.At(entry+".type"), "column %q is %s in schema, but the query gives %s; change the type here, or CAST in the query",
				want.Name, want.Type, got)
		}
	}
	for _, name := range extra {
		u.faults.Addf(u.Origin.Within("query", query.Outputs[query.Schema.Index(name)].Offset),
			"the query gives column %q, which schema lacks; add it there, or leave it out here", name)
	}
}
