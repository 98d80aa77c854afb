package document

import (
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"

	"example.com/sluice/internal/fault"
)

// syntaxFault never quotes the file, which may hold a secret.
func (d *Document) syntaxFault(err error) {
	syntax, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		d.Faults.Addf(fault.Position{File: d.file}, "invalid YAML: %v", err)
		return
	}
	at := fault.Position{File: d.file, Line: syntax.Mark.Line, Column: syntax.Mark.Column}
	if at.Line == 0 {
		at = PositionOf(d.file, d.text, syntax.Mark.Index)
	}
	message := syntax.Message
	if strings.HasPrefix(message, "unknown anchor") {
		message = "this alias has no anchor"
	}
	if context := syntax.ContextMark; context.Line > 0 && context.Line != at.Line && syntax.ContextMsg != "" {
		message += fmt.Sprintf(" %s that begins on line %d", syntax.ContextMsg, context.Line)
	}
	d.Faults.Addf(at, "invalid YAML: %s%s", message, d.remedy(at, syntax))
}

// remedy recognises the slips that people make most.
func (d *Document) remedy(at fault.Position, syntax *yaml.LoadError) string {
	line, _, _ := strings.Cut(d.text[offsetOf(d.text, at.Line, 1):], "\n")
	rest := d.text[offsetOf(d.text, at.Line, at.Column):]
	lines := d.text[offsetOf(d.text, at.Line-1, 1):offsetOf(d.text, at.Line+1, 1)]
	_, value, _ := strings.Cut(line, ": ")
	special := func(text string) bool { return text != "" && strings.ContainsRune("@*`%&", rune(text[0])) }
	switch {
	case strings.Contains(syntax.Message, "UTF-8"):
		return "; save the file as UTF-8"
	case strings.HasPrefix(rest, "\t") || strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		return "; indent with spaces, not tabs"
	case strings.HasPrefix(rest, "```"):
		return "; remove the Markdown fence"
	case strings.Contains(lines, "\u00a0"):
		return "; this line or the one before has a no-break space, so type its spaces again"
	case strings.Contains(syntax.ContextMsg, "flow") && strings.Contains(line, "${"):
		return `; inside { } or [ ], write "${VAR}" in quotes`
	case special(rest) || special(strings.TrimSpace(value)):
		return "; put quotes around the value"
	case strings.Contains(syntax.Message, "expected ':'"):
		return "; indent every line of a query, and put a colon and a space after a key"
	case strings.Contains(syntax.Message, "mapping values"):
		return `; see that the line is indented like its neighbours, and put quotes around a value that holds ": "`
	}
	return ""
}
