package builtin

import lru "github.com/hashicorp/golang-lru/v2"

// cached remembers the latest results of compile, since a pattern, path or zone seldom changes from row to row.
func cached[T any](compile func(string) (T, error)) func(string) (T, error) {
	const entries, longestKey = 256, 4096
	cache, _ := lru.New[string, T](entries) // fails only for a size below 1
	return func(text string) (T, error) {
		if compiled, ok := cache.Peek(text); ok {
			return compiled, nil
		}
		compiled, err := compile(text)
		if err == nil && len(text) <= longestKey {
			cache.Add(text, compiled)
		}
		return compiled, err
	}
}
