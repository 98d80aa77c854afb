package registry

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	spec "github.com/twmb/avro"

	"example.com/sluice/internal/avro"
)

// schema is any valid Avro schema, whether or not it has a column form.
type schema struct {
	text, identity string
	parsed         *spec.Schema
}

func parseSchema(text string) (schema, error) {
	if len(text) > avro.MaxSchemaBytes {
		return schema{}, refuse(codeBadSchema, "the schema has %d bytes; the limit is %d", len(text), avro.MaxSchemaBytes)
	}
	compact := jsontext.Value(text)
	if err := compact.Compact(); err != nil {
		return schema{}, refuse(codeBadSchema, "invalid schema: %v", err)
	}
	parsed, err := spec.Parse(text)
	if err != nil {
		return schema{}, refuse(codeBadSchema, "invalid schema: %v", err)
	}
	return schema{text: string(compact), identity: identity(text), parsed: parsed}, nil
}

// identity is equal for schemas that differ only in spacing, escapes and the order of JSON keys.
// Avro's own canonical form will not do, since it drops defaults and logical types.
func identity(text string) string {
	canonical := jsontext.Value(text)
	if canonical.Canonicalize(jsontext.CanonicalizeRawInts(false)) != nil {
		return text
	}
	return string(canonical)
}

// level is a compatibility level.
type level string

const (
	levelNone     level = "NONE"
	levelBackward level = "BACKWARD"
)

var levels = strings.Fields("NONE BACKWARD BACKWARD_TRANSITIVE FORWARD FORWARD_TRANSITIVE FULL FULL_TRANSITIVE")

func parseLevel(text string) (level, error) {
	if text = strings.ToUpper(text); !slices.Contains(levels, text) {
		return "", refuse(codeBadLevel, "invalid compatibility level; choose from %s", strings.Join(levels, ", "))
	}
	return level(text), nil
}

// check says what keeps a schema from following the given versions.
func (l level) check(next schema, earlier []version) (problems []string) {
	direction, transitive := strings.CutSuffix(string(l), "_TRANSITIVE")
	if l == levelNone {
		return nil
	}
	if !transitive {
		earlier = earlier[max(len(earlier)-1, 0):]
	}
	for _, v := range slices.Backward(earlier) {
		old, err := spec.Parse(v.Schema)
		if err != nil {
			return []string{fmt.Sprintf("version %d is invalid: %v", v.Version, err)}
		}
		if err := spec.CheckCompatibility(old, next.parsed); err != nil && direction != "FORWARD" {
			problems = append(problems, fmt.Sprintf("it cannot read records of version %d (%v)", v.Version, err))
		}
		if err := spec.CheckCompatibility(next.parsed, old); err != nil && direction != "BACKWARD" {
			problems = append(problems, fmt.Sprintf("version %d cannot read its records (%v)", v.Version, err))
		}
		if len(problems) > 0 {
			break
		}
	}
	return problems
}
