package analyze

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/dustin/go-humanize/english"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// maxRepeated is the longest argument that is written out more than once.
const maxRepeated = 2 << 10

var volatile = regexp.MustCompile(`(?i)\b(RAND|GENERATE_UUID)\s*\(`)

// inline adds a call's function to an expansion. Later has the uses that follow the call's start.
//
// Arguments take their parameters' places where that keeps their meaning, so that GROUP BY can match two calls and
// incremental plans see through them. Otherwise a WITH expression names them.
func (x *expander) inline(e *expansion, text string, call use, later []use) error {
	f, err := x.load(call.function)
	if err != nil {
		return errorAt(text, call.Start, fmt.Sprintf("function %s cannot be used: %s", call.function, messageOf(err)))
	}
	if len(call.args) != len(f.params) {
		return errorAt(text, call.Start, fmt.Sprintf("function %s takes %s, and not %d",
			call.function, english.Plural(len(f.params), "argument", ""), len(call.args)))
	}
	own := piece{from: call.Start, function: call.function}
	args, named := make([]expansion, len(call.args)), f.scoped && len(f.params) > 0
	for i, span := range call.args {
		arg, err := x.expand(text, span, later)
		if err != nil {
			return err
		}
		args[i] = x.convert(arg, f.params[i].declared, piece{from: span.Start, function: call.function})
		named = named || f.params[i].uses > 1 && (len(arg.text) > maxRepeated || volatile.Match(arg.text))
	}
	if named {
		e.include(x.convert(f.withNames(args, own), f.returns, own))
	} else {
		e.include(x.convert(f.inPlace(args, own), f.returns, own))
	}
	return nil
}

func messageOf(err error) string {
	if located, ok := errors.AsType[*sql.Error](err); ok {
		return located.Message
	}
	return err.Error()
}

// convert returns an operand of a type, or for none, of the value's own.
func (x *expander) convert(value expansion, to string, own piece) (e expansion) {
	before, after := " (", ")"
	if to != "" && x.strict {
		before, after = " STRUCT<v "+to+" >((", ")).v "
	} else if to != "" {
		before, after = " CAST(", " AS "+to+")"
	}
	e.add(before, own)
	e.include(value)
	e.add(after, own)
	return e
}

func (f *function) inPlace(args []expansion, own piece) (e expansion) {
	done := 0
	for _, ref := range f.refs {
		e.add(f.body[done:ref.Start], own)
		e.include(args[ref.param])
		done = ref.End
	}
	e.add(f.body[done:], own)
	return e
}

// withNames names the arguments twice, since each name of a WITH expression is seen by the values after it.
func (f *function) withNames(args []expansion, own piece) (e expansion) {
	e.add("WITH(", own)
	for i, arg := range args {
		e.add(fmt.Sprintf("%sarg%d AS", table.HiddenPrefix, i), own)
		e.include(arg)
		e.add(", ", own)
	}
	for i, p := range f.params {
		e.add(fmt.Sprintf("%s AS %sarg%d, ", sql.Ident(p.name), table.HiddenPrefix, i), own)
	}
	e.add(f.body+")", own)
	return e
}
