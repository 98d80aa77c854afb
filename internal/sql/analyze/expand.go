package analyze

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	gsql "github.com/goccy/go-googlesql"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// expander writes a library's functions and vars out in a query's text. The analyzer's own SQL functions cannot be
// reached from Go, and this way BigQuery needs none defined.
type expander struct {
	analyzer *Analyzer
	library  sql.Library
	// strict spells a conversion so that the analyzer refuses what it would not make implicitly.
	strict bool
	// loaded has the functions that have been read, with nil for one that is being read.
	loaded map[table.Name]*function
}

func (a *Analyzer) newExpander(library sql.Library) *expander {
	return &expander{analyzer: a, library: library, strict: true, loaded: map[table.Name]*function{}}
}

// use is a var or a function's call in a text.
type use struct {
	sql.Span
	// literal is a var's. It is empty for a call.
	literal  string
	function table.Name
	args     []sql.Span
}

// usesIn lists them by their starts.
func (x *expander) usesIn(s *syntax) (uses []use) {
	for _, param := range s.params {
		if literal, ok := x.library.Vars[param.Name]; ok {
			uses = append(uses, use{Span: param.Span, literal: literal})
		}
	}
	if len(x.library.Functions) > 0 {
		for _, node := range descendants(s.statement, gsql.ASTNodeKindAstFunctionCall) {
			if u, ok := x.callIn(s, node.(*gsql.ASTFunctionCall)); ok {
				uses = append(uses, u)
			}
		}
	}
	slices.SortFunc(uses, func(a, b use) int { return cmp.Compare(a.Start, b.Start) })
	return uses
}

func descendants(node gsql.ASTNode, kinds ...gsql.ASTNodeKind) []gsql.ASTNode {
	return must(node.GetDescendantsWithKinds(sql.Each(kinds, kindNumber)))
}

func children(node gsql.ASTNode) []gsql.ASTNode {
	all := make([]gsql.ASTNode, must(node.NumChildren()))
	for i := range all {
		all[i] = must(node.Child(int32(i)))
	}
	return all
}

func calledName(call *gsql.ASTFunctionCall) string {
	return strings.Join(must(must(call.Function()).ToIdentifierVector()), ".")
}

func (x *expander) callIn(s *syntax, call *gsql.ASTFunctionCall) (use, bool) {
	dataset, name, _ := strings.Cut(calledName(call), ".")
	u := use{function: table.Name{Dataset: dataset, Table: name}}
	if _, defined := x.library.Functions[u.function]; !defined || must(call.Distinct()) {
		return u, false
	}
	u.Span, u.args = s.span(call), sql.Each(children(call)[1:], s.span)
	return u, true
}

// expansion is a text that is made of pieces of a query and of what its uses stand for.
type expansion struct {
	text   []byte
	pieces []piece
}

// piece begins at an offset of an expansion. It is copied from an offset of the query, or else is part of the use there.
type piece struct {
	at, from int
	copied   bool
	function table.Name
}

func (e *expansion) add(text string, p piece) {
	p.at = len(e.text)
	e.text, e.pieces = append(e.text, text...), append(e.pieces, p)
}

func (e *expansion) include(other expansion) {
	for _, p := range other.pieces {
		p.at += len(e.text)
		e.pieces = append(e.pieces, p)
	}
	e.text = append(e.text, other.text...)
}

// origin returns where in the query an offset is from, and the function whose text has it, if any.
func (e *expansion) origin(offset int) (int, table.Name) {
	after, _ := slices.BinarySearchFunc(e.pieces, offset+1, func(p piece, at int) int { return cmp.Compare(p.at, at) })
	p := e.pieces[after-1]
	if p.copied {
		return p.from + offset - p.at, p.function
	}
	return p.from, p.function
}

var uncoercible = regexp.MustCompile(`^Struct field 1 has type (?:literal )?(.+) which does not coerce to (.+)`)

// relocate turns an error about the expansion into one about the query.
func (e *expansion) relocate(original string, err error) error {
	located, ok := errors.AsType[*sql.Error](err)
	if !ok {
		return err
	}
	offset, function := e.origin(located.Offset)
	message := uncoercible.ReplaceAllString(located.Message, "a value is $1, where the function needs $2")
	if function.Table != "" {
		message = fmt.Sprintf("in function %s: %s", function, message)
	}
	moved := errorAt(original, offset, message)
	moved.Untyped = located.Untyped
	return moved
}

// expand writes out a span of a text, given the text's uses.
func (x *expander) expand(text string, span sql.Span, uses []use) (e expansion, _ error) {
	done := span.Start
	for i, u := range uses {
		if u.Start >= span.End {
			break
		} else if u.Start < done {
			continue
		}
		e.add(text[done:u.Start], piece{from: done, copied: true})
		if done = u.End; u.literal != "" {
			e.add(" "+u.literal+" ", piece{from: u.Start})
		} else if err := x.inline(&e, text, u, uses[i+1:]); err != nil {
			return e, err
		}
		if len(e.text) > maxBytes {
			return e, errorAt(text, u.Start, fmt.Sprintf("with its functions and vars written out, the query is over the limit of %d bytes", maxBytes))
		}
	}
	e.add(text[done:span.End], piece{from: done, copied: true})
	return e, nil
}

// analyze checks the strict form of a query, and returns the plain one, which warehouses plan better.
func (x *expander) analyze(s *syntax, env sql.Env) (*sql.Query, error) {
	original, uses := s.source.original, x.usesIn(s)
	whole := sql.Span{End: len(original)}
	strict, err := x.expand(original, whole, uses)
	if err != nil {
		return nil, err
	}
	x.strict, x.loaded = false, map[table.Name]*function{}
	plain, err := x.expand(original, whole, uses)
	if err != nil {
		return nil, err
	}
	if !bytes.Equal(strict.text, plain.text) {
		if _, err := x.analyzer.analyzeText(string(strict.text), env); err != nil {
			return nil, strict.relocate(original, err)
		}
	}
	q, err := x.analyzer.analyzeText(string(plain.text), env)
	if err != nil {
		return nil, plain.relocate(original, err)
	}
	for i, output := range q.Outputs {
		q.Outputs[i].Offset, _ = plain.origin(output.Offset)
	}
	return q, nil
}
