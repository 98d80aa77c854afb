package builtin

import (
	"encoding/json"
	"fmt"
	"strings"

	"example.com/sluice/internal/table"
)

const safePrefix = "safe."

// Encode spells the signature for Decode, as the name, the result and the arguments with | between them.
func (s Signature) Encode() string {
	parts := []string{s.Name, encodeType(s.Result)}
	if s.Safe {
		parts[0] = safePrefix + s.Name
	}
	for _, t := range s.Args {
		parts = append(parts, encodeType(t))
	}
	return strings.Join(parts, "|")
}

func encodeType(t table.Type) string {
	if t.Kind < table.KindArray {
		return t.Kind.String()
	}
	encoded, _ := json.Marshal(t) // a type always marshals
	return strings.ReplaceAll(string(encoded), "|", `\u007c`)
}

// Decode returns the function for an encoded signature.
func Decode(encoded string) (*Function, error) {
	parts := strings.Split(encoded, "|")
	types := make([]table.Type, len(parts)-1)
	for i, part := range parts[1:] {
		if kind, ok := table.ParseKind(part); ok {
			types[i] = table.Of(kind)
		} else if err := json.Unmarshal([]byte(part), &types[i]); err != nil {
			return nil, fmt.Errorf("read the signature %q: %w", encoded, err)
		}
	}
	if name, safe := strings.CutPrefix(parts[0], safePrefix); len(types) > 0 {
		if f, ok := Lookup(Signature{Name: name, Result: types[0], Args: types[1:], Safe: safe}); ok {
			return f, nil
		}
	}
	return nil, fmt.Errorf("no function has the signature %q", encoded)
}
