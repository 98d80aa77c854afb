// Package analyze checks GoogleSQL offline with Google's own analyzer, and copies what that
// resolves into the plain values of package sql. No other package imports the analyzer.
package analyze

import (
	"fmt"
	"runtime"
	"sync"

	gsql "github.com/goccy/go-googlesql"
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"example.com/sluice/internal/sql"
)

// Analyzer implements sql.Analyzer. All analyzers in a process are one, and take turns.
type Analyzer struct {
	mu       sync.Mutex
	language *gsql.LanguageOptions
	options  *gsql.AnalyzerOptions
	builtins *gsql.SimpleCatalog
	types    *typeMaker
	// outlined keeps the latest trees that Outline made, since Analyze usually follows and parsing is a fifth of its work.
	outlined *simplelru.LRU[string, *syntax]
	// garbage estimates the analyzer's memory that only a collection will free.
	garbage int
}

var shared = sync.OnceValues(func() (_ *Analyzer, err error) {
	if err := gsql.Init(); err != nil {
		return nil, fmt.Errorf("start the SQL analyzer: %w", err)
	}
	defer catch(&err)
	a := &Analyzer{language: newLanguage(), types: newTypeMaker()}
	a.outlined = must(simplelru.NewLRU[string, *syntax](keptTrees, nil))
	a.options = newOptions(a.language)
	a.builtins = newBuiltins(a.language, a.types)
	return a, nil
})

// New returns the process's analyzer. The first call takes some tens of milliseconds.
func New() (*Analyzer, error) { return shared() }

// Analyze implements sql.Analyzer.
func (a *Analyzer) Analyze(text string, env sql.Env) (_ *sql.Query, err error) {
	defer a.lock(text)()
	defer catch(&err)
	parsed, kept := a.outlined.Peek(text)
	if a.outlined.Remove(text); !kept {
		if parsed, err = a.parse(text); err != nil {
			return nil, err
		}
	}
	if x := a.newExpander(env.Library); len(x.usesIn(parsed)) > 0 {
		return x.analyze(parsed, env)
	}
	return a.analyze(parsed, env)
}

func (a *Analyzer) analyzeText(text string, env sql.Env) (*sql.Query, error) {
	a.garbage += garbagePerCall + garbagePerByte*min(len(text), maxBytes)
	parsed, err := a.parse(text)
	if err != nil {
		return nil, err
	}
	return a.analyze(parsed, env)
}

func (a *Analyzer) analyze(parsed *syntax, env sql.Env) (*sql.Query, error) {
	q, err := a.resolve(parsed, env)
	if err != nil || !holdsEpoch(q) {
		return q, err
	}
	return a.resolveUnfolded(parsed, env)
}

func (a *Analyzer) resolve(parsed *syntax, env sql.Env) (*sql.Query, error) {
	catalog, schemas, err := a.catalogFor(parsed, env.Tables)
	if err != nil {
		return nil, err
	}
	check(a.options.ClearQueryParameters())
	for name, t := range env.Params {
		check(a.options.AddQueryParameter(name, a.types.make(t)))
	}
	output, err := gsql.AnalyzeStatementFromParserAST(parsed.statement, a.options, parsed.source.text, catalog, a.types.factory)
	if err != nil {
		return nil, explain(parsed, schemas, env, err)
	}
	defer runtime.KeepAlive(output)
	defer runtime.KeepAlive(parsed)
	statement, ok := must(output.ResolvedStatement()).(*gsql.ResolvedQueryStmt)
	if !ok {
		return nil, errorAt(parsed.source.original, 0, onlyQueries)
	}
	return newCopier(parsed, schemas).query(statement)
}

// Outline implements sql.Analyzer.
func (a *Analyzer) Outline(text string) (_ sql.Outline, err error) {
	defer a.lock(text)()
	defer catch(&err)
	parsed, err := a.parse(text)
	if err != nil {
		return sql.Outline{}, err
	}
	if len(text) <= keptBytes {
		a.outlined.Add(text, parsed)
	}
	return parsed.outline(), nil
}

// A model is outlined, then its inputs are compiled, and then it is analyzed. So this is the depth of a graph.
const keptTrees, keptBytes = 64, 16 << 10

// The analyzer's memory is freed by finalizers, and Go's collector does not see it grow.
// These estimates, in bytes, make it collect in time.
const (
	garbagePerCall = 32 << 10
	garbagePerByte = 128
	maxGarbage     = 48 << 20
)

func (a *Analyzer) lock(text string) (unlock func()) {
	a.mu.Lock()
	if a.garbage > maxGarbage {
		a.garbage = 0
		runtime.GC()
	}
	a.garbage += garbagePerCall + garbagePerByte*min(len(text), maxBytes)
	return a.mu.Unlock
}
