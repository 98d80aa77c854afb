package project

import (
	"cmp"
	"errors"
	"regexp"
	"strings"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/model"
	"example.com/sluice/internal/project/document"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

func (l *loader) readFunctions() {
	p := l.project
	p.Library.Functions, p.functionFiles = map[table.Name]string{}, map[table.Name]string{}
	for _, file := range l.under("functions") {
		at := fault.Position{File: file}
		dataset, _, inFolder := strings.Cut(strings.TrimPrefix(file, "functions/"), "/")
		name := table.Name{Dataset: dataset, Table: stem(file)}
		switch err := cmp.Or(checkDataset("dataset", dataset), checkName("function", name.Table)); {
		case !isSQL(file):
		case !inFolder:
			l.faults.Addf(at, "a function's folder names its dataset; move this file to one, such as functions/util/")
		case err != nil:
			l.faults.Addf(at, "%v", err)
		case p.functionFiles[name] != "":
			l.faults.Addf(at, "function %s is also defined in %s; keep one of the files", name, p.functionFiles[name])
		default:
			if text, ok := l.read(file); ok {
				p.Library.Functions[name], p.functionFiles[name] = text, file
			}
		}
	}
}

func (p *Project) checkFunctions(analyzer sql.Analyzer, faults *fault.List) {
	for name, text := range p.Library.Functions {
		file := p.functionFiles[name]
		err := analyzer.CheckFunction(name, p.Library)
		if located, ok := errors.AsType[*sql.Error](err); ok {
			faults.Addf(document.PositionOf(file, text, located.Offset), "%s", located.Message)
		} else if err != nil {
			faults.Addf(fault.Position{File: file}, "%v", err)
		}
	}
}

// readVars returns their literals, by their names in lower case.
func readVars(v document.Value) map[string]string {
	var vars map[string]string
	for _, e := range v.Entries() {
		name := strings.ToLower(e.Key)
		switch {
		case !identifier.MatchString(name):
			e.Faultf("%s cannot name a var; use letters, digits and underscores", table.Quote(e.Key))
		case name == model.WindowStart || name == model.WindowEnd || vars[name] != "":
			e.Faultf("@%s is defined already; rename this var", name)
		default:
			if vars == nil {
				vars = map[string]string{}
			}
			vars[name] = literal(e.Value)
		}
	}
	return vars
}

var number = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)

// literal spells a var in GoogleSQL. All that is no plain number, truth value or list is a string, which may stand for a date or a time.
func literal(v document.Value) string {
	if v.Given() && !v.IsScalar() {
		return "[" + strings.Join(sql.Each(v.Items(), scalarLiteral), ", ") + "]"
	}
	return scalarLiteral(v)
}

func scalarLiteral(v document.Value) string {
	switch text := v.Text(); {
	case !v.Given():
		return "NULL"
	case strings.Contains(text, "${"):
		v.Faultf("a var cannot read the environment, since the files alone define the tables; write its value")
		return "NULL"
	case !v.IsQuoted() && (number.MatchString(text) || strings.EqualFold(text, "true") || strings.EqualFold(text, "false")):
		return text
	default:
		return sql.Literal(table.Of(table.KindString), table.String(text))
	}
}
