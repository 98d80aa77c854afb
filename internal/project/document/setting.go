package document

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/table"
)

// variable matches $${, ${NAME}, ${NAME:-DEFAULT}, and last a ${ that begins none of these.
var variable = regexp.MustCompile(`\$\$\{|\$\{([A-Za-z_]\w*)(:-[^{}]*)?\}|\$\{`)

// expand replaces the variables in a scalar, and reports whether it could. An empty variable counts as unset.
func (v Value) expand() (text string, ok bool) {
	if v.doc.LookupEnv == nil {
		return v.node.Value, true
	}
	ok = true
	text = variable.ReplaceAllStringFunc(v.node.Value, func(use string) string {
		switch use {
		case "$${":
			return "${"
		case "${":
			v.Faultf("%s has a malformed variable; write ${NAME} or ${NAME:-default}, or $${ for a literal ${", v.name())
			ok = false
			return ""
		}
		name, fallback, optional := strings.Cut(use[2:len(use)-1], ":-")
		if value, _ := v.doc.LookupEnv(name); value != "" {
			return value
		}
		if !optional {
			v.doc.Unset.Addf(v.at, "%s reads the environment variable %s, which is not set; export it", v.name(), name)
			ok = false
		}
		return fallback
	})
	return text, ok
}

// TakeUnset calls read, and returns the unset variables that it met instead of leaving them in the document.
func (v Value) TakeUnset(read func()) fault.List {
	others := v.doc.Unset
	v.doc.Unset = nil
	read()
	own := v.doc.Unset
	v.doc.Unset = others
	return own
}

// Setting reads a scalar that may use variables. It is zero if it comes to no text. A fault says
// what is wanted, and quotes the value as the file has it, so that no variable's value is shown.
func Setting[T any](v Value, want string, parse func(string) (T, bool)) T {
	return setting(v, parse, func() { v.Faultf("%s must be %s, which %s is not", v.name(), want, table.Quote(v.node.Value)) })
}

// Secret is Setting for a value that no fault may quote.
func Secret[T any](v Value, want string, parse func(string) (T, bool)) T {
	return setting(v, parse, func() { v.Faultf("%s must be %s", v.name(), want) })
}

func setting[T any](v Value, parse func(string) (T, bool), refuse func()) (zero T) {
	if !v.is(yaml.ScalarNode) {
		return zero
	}
	text, ok := v.expand()
	if text = strings.TrimSpace(text); !ok || text == "" {
		return zero
	}
	parsed, ok := parse(text)
	if !ok {
		refuse()
		return zero
	}
	return parsed
}
