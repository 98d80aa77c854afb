package analyze

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	gsql "github.com/goccy/go-googlesql"

	"example.com/sluice/internal/sql"
)

const (
	onlyQueries   = "only a query, which starts with SELECT, WITH or FROM, can be used here"
	byteOrderMark = "\ufeff"
)

// syntax is a parsed query.
type syntax struct {
	source    source
	tokens    []token
	output    *gsql.ParserOutput
	statement *gsql.ASTQueryStatement
	mentions  []mention
	params    []sql.ParamUse // without their types
	groups    bool
	// catalog holds the tables mentioned, which must live as long as the analysis.
	catalog *gsql.SimpleCatalog
}

// scan refuses a text that is too much for the parser. It returns the text with blanks for any byte order mark.
func scan(text string) (string, []token, error) {
	if len(text) > maxBytes {
		return "", nil, errorAt(text, 0, fmt.Sprintf("the query has %d bytes, and the limit is %d", len(text), maxBytes))
	}
	for i, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[i:], string(r)) {
			return "", nil, errorAt(text, i, "the query is not valid UTF-8; save it in that encoding")
		}
	}
	if rest, ok := strings.CutPrefix(text, byteOrderMark); ok {
		text = strings.Repeat(" ", len(byteOrderMark)) + rest
	}
	tokens := tokenize(text)
	return text, tokens, checkDepth(text, tokens)
}

func (a *Analyzer) parse(text string) (*syntax, error) {
	text, tokens, err := scan(text)
	if err != nil {
		return nil, err
	}
	s, err := a.parseSource(source{original: text, text: text}, tokens)
	if err != nil {
		return nil, err
	}
	var joined []sql.Span
	for _, m := range s.mentions {
		if m.joined {
			joined = append(joined, m.span)
		}
	}
	zeros := s.zeroStandIns()
	if joined == nil && len(zeros) == 0 {
		return s, nil
	}
	return a.parseSource(s.source.splitPaths(joined).with(zeros), tokens)
}

// parseStatement gives a syntax that has only its output.
func (a *Analyzer) parseStatement(from source, tokens []token) (*syntax, error) {
	s := &syntax{source: from, tokens: tokens}
	// The options own the memory of the tree. Those from GetParserOptions are never freed.
	options := must(gsql.NewParserOptions())
	check(options.SetLanguageOptions(newLanguage())) // this empties the options that it is given
	var err error
	if s.output, err = gsql.ParseStatement(from.text, options); err != nil {
		// Only the analyzer's own options put the place into the message.
		_, placed := gsql.ParseStatement(from.text, must(a.options.GetParserOptions()))
		return nil, locate(from, cmp.Or(placed, err))
	}
	return s, nil
}

func (a *Analyzer) parseSource(from source, tokens []token) (*syntax, error) {
	s, err := a.parseStatement(from, tokens)
	if err != nil {
		return nil, err
	}
	statement := must(s.output.Statement())
	var ok bool
	if s.statement, ok = statement.(*gsql.ASTQueryStatement); !ok {
		return nil, errorAt(from.original, s.span(statement).Start, onlyQueries)
	}
	return s, s.survey()
}

var surveyedKinds = []int32{
	kindNumber(gsql.ASTNodeKindAstTablePathExpression), kindNumber(gsql.ASTNodeKindAstTableSubquery), kindNumber(gsql.ASTNodeKindAstAliasedQuery),
	kindNumber(gsql.ASTNodeKindAstParameterExpr), kindNumber(gsql.ASTNodeKindAstGroupBy),
}

// kindNumber gives the analyzer's own number for a kind. The Go constants are one higher.
func kindNumber(kind gsql.ASTNodeKind) int32 { return int32(kind) - 1 }

// survey finds the query's tables and parameters.
func (s *syntax) survey() error {
	var names scopes
	var paths []*gsql.ASTTablePathExpression
	for _, node := range must(s.statement.GetDescendantsWithKinds(surveyedKinds)) {
		switch node := node.(type) {
		case *gsql.ASTTablePathExpression:
			paths = append(paths, node)
			names.addVariable(implicitAlias(node), node)
		case *gsql.ASTTableSubquery:
			names.addVariable(aliasOf(must(node.Alias())), node)
		case *gsql.ASTAliasedQuery:
			names.addWith(s, node)
		case *gsql.ASTParameterExpr:
			if name := must(node.Name()); name != nil {
				s.params = append(s.params, sql.ParamUse{Span: s.span(node), Param: sql.Param{Name: strings.ToLower(must(name.GetAsString()))}})
			}
		default:
			s.groups = true
		}
	}
	if len(paths) > maxChain {
		return errorAt(s.source.original, 0, fmt.Sprintf("the query reads tables, WITH queries or arrays more than %d times; split it up", maxChain))
	}
	for _, path := range paths {
		if m, ok := names.mention(s, path); ok {
			s.mentions = append(s.mentions, m)
		}
	}
	slices.SortFunc(s.mentions, func(a, b mention) int { return cmp.Compare(a.span.Start, b.span.Start) })
	slices.SortFunc(s.params, func(a, b sql.ParamUse) int { return cmp.Compare(a.Span.Start, b.Span.Start) })
	return nil
}

// span locates a node in the original text.
func (s *syntax) span(node gsql.ASTNode) sql.Span {
	return s.spanOf(must(node.GetParseLocationRange()))
}

func (s *syntax) spanOf(location *gsql.ParseLocationRange) sql.Span {
	offset := func(point *gsql.ParseLocationPoint) int { return s.source.offset(int(must(point.GetByteOffset()))) }
	return sql.Span{Start: offset(must(location.Start())), End: offset(must(location.End()))}
}

func (s *syntax) outline() sql.Outline {
	outline := sql.Outline{Groups: s.groups, Canonical: canonical(s.source.original, s.tokens)}
	outline.Tables = sql.Each(s.mentions, func(m mention) sql.Mention {
		return sql.Mention{Name: m.name, Offset: m.span.Start, End: m.span.End, Alias: m.implicitAlias()}
	})
	for _, use := range s.params {
		if !slices.Contains(outline.Params, use.Name) {
			outline.Params = append(outline.Params, use.Name)
		}
	}
	for _, t := range s.tokens {
		if t.kind == lineComment {
			outline.LineComments = append(outline.LineComments, t.Start)
		} else if s.source.original[t.Start] == '?' {
			outline.Positional = append(outline.Positional, t.Start)
		}
	}
	return outline
}

// end returns where the query ends, before any semicolon or comment.
func (s *syntax) end() int {
	for _, t := range slices.Backward(s.tokens) {
		if !t.isComment() && s.source.original[t.Start] != ';' {
			return t.End
		}
	}
	return 0
}

func isPipe(node gsql.ASTNode) bool {
	_, ok := node.(gsql.ASTPipeOperatorNode)
	return ok
}

// clockSpan returns the span of a sql.ClockUse, given that of the call.
func (s *syntax) clockSpan(call sql.Span, hasZone bool) sql.Span {
	i, _ := slices.BinarySearchFunc(s.tokens, call.Start, func(t token, at int) int { return cmp.Compare(t.Start, at) })
	for _, t := range s.tokens[i:] {
		if hasZone && s.source.original[t.Start] == '(' {
			return sql.Span{Start: call.Start, End: t.End}
		}
	}
	return call
}
