package analyze

import (
	"slices"
	"strings"

	gsql "github.com/goccy/go-googlesql"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// mention is a path in a FROM clause that names a table.
type mention struct {
	// name has no dataset for a path of one part, and for one of three has the first two as its dataset.
	name table.Name
	span sql.Span
	// variable is the alias, declared or not.
	variable string
	// aliased is set if AS follows, and joined if one pair of backticks holds several parts.
	aliased, joined bool
}

func (m mention) implicitAlias() string {
	if m.aliased {
		return ""
	}
	return m.variable
}

// scopes holds the names that a path in a FROM clause may start with and yet not be a table's, in lower case.
type scopes struct {
	with      map[string][]sql.Span // where each is visible
	variables map[string][]gsql.ASTNode
}

func aliasOf(alias *gsql.ASTAlias) string {
	if alias == nil {
		return ""
	}
	return must(alias.GetAsString())
}

func implicitAlias(node *gsql.ASTTablePathExpression) string {
	if alias := aliasOf(must(node.Alias())); alias != "" {
		return alias
	}
	if path := must(node.PathExpr()); path != nil {
		return must(must(path.LastName()).GetAsString())
	}
	return ""
}

func (n *scopes) addVariable(name string, item gsql.ASTNode) {
	if n.variables == nil {
		n.variables = map[string][]gsql.ASTNode{}
	}
	name = strings.ToLower(name)
	n.variables[name] = append(n.variables[name], item)
}

func (n *scopes) addWith(s *syntax, entry *gsql.ASTAliasedQuery) {
	clause, ok := must(must(entry.Parent()).Parent()).(*gsql.ASTWithClause)
	if !ok {
		return
	}
	owner := must(clause.Parent())
	if isPipe(owner) {
		owner = must(owner.Parent())
	}
	visible := sql.Span{Start: s.span(entry).End, End: s.span(owner).End}
	if must(clause.Recursive()) {
		visible.Start = s.span(clause).Start
	}
	if n.with == nil {
		n.with = map[string][]sql.Span{}
	}
	name := strings.ToLower(must(must(entry.Alias()).GetAsString()))
	n.with[name] = append(n.with[name], visible)
}

func within(inner, outer sql.Span) bool { return outer.Start <= inner.Start && inner.End <= outer.End }

// mention returns the table that a FROM item names, unless it names a WITH query or an array.
func (n *scopes) mention(s *syntax, item *gsql.ASTTablePathExpression) (mention, bool) {
	path := must(item.PathExpr())
	if path == nil {
		return mention{}, false
	}
	parts, span := must(path.ToIdentifierVector()), s.span(path)
	first := strings.ToLower(parts[0])
	if len(parts) == 1 && slices.ContainsFunc(n.with[first], func(visible sql.Span) bool { return within(span, visible) }) ||
		len(parts) > 1 && slices.ContainsFunc(n.variables[first], func(variable gsql.ASTNode) bool { return s.sees(item, variable) }) {
		return mention{}, false
	}
	full := strings.Join(parts, ".")
	dot := strings.LastIndexByte(full, '.')
	return mention{
		name: table.Name{Dataset: full[:max(dot, 0)], Table: full[dot+1:]}, span: span, variable: implicitAlias(item),
		aliased: must(item.Alias()) != nil, joined: strings.Count(full, ".") >= len(parts),
	}, true
}

// sees reports whether one FROM item can read the variable that another declares.
func (s *syntax) sees(item, variable gsql.ASTNode) bool {
	from := variable
	for from != nil && !is[*gsql.ASTFromClause](from) {
		from = must(from.Parent())
	}
	if from == nil {
		return false
	}
	owner, at, clause := must(from.Parent()), s.span(item), s.span(from)
	if is[*gsql.ASTFromQuery](owner) { // whose pipe operators are outside it
		owner = must(owner.Parent())
	}
	if !within(at, clause) {
		return within(at, s.span(owner))
	}
	// Within the clause it sees earlier items, unless it is inside a subquery that is an item itself.
	inSubquery := false
	for node := item; !is[*gsql.ASTFromClause](node) || s.span(node) != clause; node = must(node.Parent()) {
		inSubquery = is[*gsql.ASTTableSubquery](node) || inSubquery && !is[*gsql.ASTExpressionSubquery](node)
	}
	return !inSubquery && s.span(variable).End <= at.Start
}

func is[T gsql.ASTNode](node gsql.ASTNode) bool {
	_, ok := node.(T)
	return ok
}
