package analyze

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	gsql "github.com/goccy/go-googlesql"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// function is a CREATE FUNCTION statement, ready to be written out.
type function struct {
	params []parameter
	// returns is empty if the body decides.
	returns string
	// body has the library's functions and vars written out. Unless it is scoped, refs locates its parameters.
	body string
	refs []reference
	// scoped says that the body declares names of its own, as a subquery does.
	scoped bool
	// query is the statement with all blanked out but its body, which a SELECT precedes.
	query string
}

type parameter struct {
	// declared is empty for ANY TYPE.
	name, declared string
	uses           int
}

type reference struct {
	sql.Span
	param int
}

// CheckFunction implements sql.Analyzer.
func (a *Analyzer) CheckFunction(name table.Name, library sql.Library) (err error) {
	defer a.lock(library.Functions[name])()
	defer catch(&err)
	x := a.newExpander(library)
	f, err := x.load(name)
	if err != nil || slices.ContainsFunc(f.params, func(p parameter) bool { return p.declared == "" }) {
		return err
	}
	text := f.query
	if len(f.params) > 0 {
		columns := sql.Each(f.params, func(p parameter) string { return "CAST(NULL AS " + p.declared + ") AS " + sql.Ident(p.name) })
		text += " FROM (SELECT " + strings.Join(columns, ", ") + ")"
	}
	s, err := a.parse(text)
	if err == nil {
		_, err = x.analyze(s, sql.Env{})
	}
	if err == nil { // that the body is of the type which it returns
		call := sql.Path(name) + "(" + strings.TrimSuffix(strings.Repeat("NULL,", len(f.params)), ",") + ")"
		if _, err := a.newExpander(library).analyze(must(a.parse("SELECT "+call)), sql.Env{}); err != nil {
			return errorAt(f.query, len(f.query)-1, messageOf(err))
		}
	}
	if located, ok := errors.AsType[*sql.Error](err); ok && located.Offset >= len(f.query) {
		return errorAt(f.query, 0, located.Message)
	}
	return err
}

// load returns errors with the offsets of the function's own statement.
func (x *expander) load(name table.Name) (*function, error) {
	if f, seen := x.loaded[name]; f != nil {
		return f, nil
	} else if seen {
		return nil, errors.New("it calls itself")
	}
	x.loaded[name] = nil
	f, body, err := x.analyzer.declare(name, x.library.Functions[name])
	if err != nil {
		return nil, err
	}
	s, err := x.analyzer.parse(f.query)
	if err != nil {
		return nil, err
	}
	if len(s.mentions) > 0 {
		return nil, errorAt(f.query, s.mentions[0].span.Start, "a function cannot read a table; join the table in the model, and pass its values")
	}
	for _, param := range s.params {
		if _, known := x.library.Vars[param.Name]; !known {
			return nil, errorAt(f.query, param.Span.Start, "@"+param.Name+" is not among the vars of sluice.yaml; pass it as an argument")
		}
	}
	if err := f.findRefs(s, 0); err != nil {
		return nil, err
	}
	e, err := x.expand(f.query, body, x.usesIn(s))
	if err != nil {
		return nil, err
	}
	const lead = "SELECT "
	f.body = string(e.text)
	if s, err = x.analyzer.parse(lead + f.body); err == nil {
		err = f.findRefs(s, len(lead))
	}
	if err != nil {
		return nil, errorAt(f.query, body.Start, messageOf(err))
	}
	x.loaded[name] = f
	return f, nil
}

// declare reads a statement's signature, and locates its body.
func (a *Analyzer) declare(name table.Name, text string) (_ *function, body sql.Span, _ error) {
	text, tokens, err := scan(text)
	if err != nil {
		return nil, body, err
	}
	s, err := a.parseStatement(source{original: text, text: text}, tokens)
	if err != nil {
		return nil, body, err
	}
	defer runtime.KeepAlive(s)
	statement := must(s.output.Statement())
	create, ok := statement.(*gsql.ASTCreateFunctionStatement)
	if !ok || must(create.SqlFunctionBody()) == nil || must(create.IsAggregate()) {
		return nil, body, errorAt(text, s.span(statement).Start, "write one scalar function in SQL, as CREATE FUNCTION "+name.String()+"(x INT64) AS (x + 1)")
	}
	declaration := must(create.FunctionDeclaration())
	path := must(declaration.Name())
	if declared := strings.Join(must(path.ToIdentifierVector()), "."); declared != name.String() && declared != name.Table {
		return nil, body, errorAt(text, s.span(path).Start, fmt.Sprintf("the function is called %s, but its file's name makes it %s; change one of them", declared, name))
	}
	spell := func(node gsql.ASTNode) string {
		if node == nil {
			return ""
		}
		return text[s.span(node).Start:s.span(node).End]
	}
	f := &function{returns: spell(must(create.ReturnType()))}
	for _, node := range children(must(declaration.Parameters())) {
		entry := node.(*gsql.ASTFunctionParameter)
		if must(entry.Name()) == nil || must(entry.DefaultValue()) != nil || f.index(must(must(entry.Name()).GetAsString())) >= 0 {
			return nil, body, errorAt(text, s.span(entry).Start, "a parameter has a name of its own and a type, such as x INT64 or x ANY TYPE, and no default")
		}
		f.params = append(f.params, parameter{name: must(must(entry.Name()).GetAsString()), declared: spell(must(entry.Type()))})
	}
	body = s.span(must(create.SqlFunctionBody()))
	start := s.span(statement).Start
	f.query = text[:start] + "SELECT" + blank(text[start+len("SELECT"):body.Start]) + text[body.Start:body.End]
	return f, body, nil
}

// blank keeps a text's length and lines.
func blank(text string) string {
	blanks := bytes.Repeat([]byte{' '}, len(text))
	for i := range blanks {
		if text[i] == '\n' {
			blanks[i] = '\n'
		}
	}
	return string(blanks)
}

func (f *function) index(name string) int {
	return slices.IndexFunc(f.params, func(p parameter) bool { return strings.EqualFold(p.name, name) })
}

// findRefs sets scoped and refs from a query that selects the body, which begins at an offset.
func (f *function) findRefs(s *syntax, offset int) error {
	f.refs = nil
	scopes := descendants(s.statement, gsql.ASTNodeKindAstExpressionSubquery, gsql.ASTNodeKindAstQuery,
		gsql.ASTNodeKindAstLambda, gsql.ASTNodeKindAstWithExpression)
	if f.scoped = len(scopes) > 1; f.scoped {
		return nil
	}
	for i := range f.params {
		f.params[i].uses = 0
	}
	for _, node := range descendants(s.statement, gsql.ASTNodeKindAstPathExpression) {
		if !s.isValue(node) {
			continue
		}
		first := must(node.(*gsql.ASTPathExpression).FirstName())
		name, span := must(first.GetAsString()), s.span(first)
		i := f.index(name)
		if i < 0 {
			names := sql.Each(f.params, func(p parameter) string { return p.name })
			return errorAt(s.source.original, span.Start, fmt.Sprintf("%q is no parameter of the function%s", name, fault.DidYouMean(name, names)))
		}
		f.params[i].uses++
		f.refs = append(f.refs, reference{sql.Span{Start: span.Start - offset, End: span.End - offset}, i})
	}
	slices.SortFunc(f.refs, func(a, b reference) int { return cmp.Compare(a.Start, b.Start) })
	return nil
}

// isValue tells a path that names a value from one that names a function, a type, or a keyword such as DAY.
func (s *syntax) isValue(path gsql.ASTNode) bool {
	parent := must(path.Parent())
	place := slices.IndexFunc(children(parent), func(child gsql.ASTNode) bool { return s.span(child) == s.span(path) })
	switch parent := parent.(type) {
	case *gsql.ASTSimpleType:
		return false
	case *gsql.ASTExtractExpression:
		return place != 0
	case *gsql.ASTFunctionCall:
		return place != 0 && place != keywordPlace(strings.TrimPrefix(strings.ToUpper(calledName(parent)), "SAFE."))
	}
	return true
}

// keywordPlace gives the argument, from 1, that is a keyword in a built-in function's call, or 0.
func keywordPlace(function string) int {
	switch {
	case strings.Contains(function, "."):
		return 0
	case function == "WEEK":
		return 1
	case strings.HasSuffix(function, "_TRUNC"), function == "LAST_DAY", strings.HasPrefix(function, "NORMALIZE"):
		return 2
	case strings.HasSuffix(function, "_DIFF"):
		return 3
	}
	return 0
}
