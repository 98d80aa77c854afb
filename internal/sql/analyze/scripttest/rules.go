package scripttest

import (
	"errors"
	"fmt"
	"runtime"
	"strings"

	gsql "github.com/goccy/go-googlesql"
)

// Refusal returns the first thing in a script that Google's analyzer takes, and BigQuery is documented not to.
func Refusal(text string) (err error) {
	a := shared()
	a.mu.Lock()
	defer a.mu.Unlock()
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	parsed := must(gsql.ParseScript(text, must(a.options.GetParserOptions()), &gsql.ErrorMessageOptions{}))
	defer runtime.KeepAlive(parsed)
	return (&run{analyzer: a, text: text}).refusal(must(parsed.Script()), place{})
}

// standIns removes the names under which a model's own subquery reads a table, or a part of one.
var standIns = strings.NewReplacer("_sluice_table", "", "_sluice_part", "", "_sluice_ends", "")

// place is where a node stands.
type place struct {
	// queries counts those around it.
	queries     int
	inRecursive bool
}

func children(node gsql.ASTNode) (all []gsql.ASTNode) {
	for i := range must(node.NumChildren()) {
		all = append(all, must(node.Child(i)))
	}
	return all
}

func (r *run) refusal(node gsql.ASTNode, at place) error {
	switch n := node.(type) {
	case *gsql.ASTQuery:
		if with := must(n.WithClause()); with != nil {
			switch recursive := must(with.Recursive()); {
			case at.inRecursive:
				return errors.New("WITH is not allowed inside WITH RECURSIVE")
			case recursive && at.queries > 0:
				return errors.New("WITH RECURSIVE is only allowed at the top level of a query")
			default:
				at.inRecursive = recursive
			}
		}
		at.queries++
	case *gsql.ASTMergeStatement:
		at.queries++
		if err := r.needsEquality(must(n.MergeCondition()), "MERGE"); err != nil {
			return err
		}
	case *gsql.ASTJoin:
		if on := must(n.OnClause()); on != nil && must(n.JoinType()) == gsql.ASTJoinEnums_JoinTypeFull {
			if err := r.needsEquality(on, "FULL JOIN"); err != nil {
				return err
			}
		}
	case *gsql.ASTExpressionSubquery:
		if text := r.source(n); strings.Contains(standIns.Replace(text), "_sluice_") && strings.HasPrefix(text, "EXISTS") {
			if err := r.needsEquality(n, "EXISTS"); err != nil {
				return err
			}
		}
	}
	for _, child := range children(node) {
		if err := r.refusal(child, at); err != nil {
			return err
		}
	}
	return nil
}

// needsEquality refuses a condition whose only link is IS NOT DISTINCT FROM, which the documentation does not count as one.
func (r *run) needsEquality(condition gsql.ASTNode, what string) error {
	if text := r.source(condition); strings.Contains(text, " IS NOT DISTINCT FROM ") && !strings.Contains(strings.ReplaceAll(text, "_sluice_sign = ", ""), " = ") {
		return fmt.Errorf("%s cannot be used without a condition that is an equality: %s", what, text)
	}
	return nil
}
