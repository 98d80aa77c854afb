package access

import (
	"context"
	"strings"
)

// Caller is whoever has a token.
type Caller struct {
	// Name may be logged.
	Name  string
	Scope Scope
}

// Unchecked stands for the callers of a server with no tokens, and Folder for a command in the project's folder.
var (
	Unchecked = Caller{Name: "(none needed)", Scope: ^Scope(0)}
	Folder    = Caller{Name: "(the project's folder)", Scope: ^Scope(0)}
)

type callerKey struct{}

// WithCaller returns the context of a caller's request.
func WithCaller(ctx context.Context, c Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, c)
}

// CallerOf gives the zero Caller, who may do nothing, for a context that is no request's.
func CallerOf(ctx context.Context) Caller {
	c, _ := ctx.Value(callerKey{}).(Caller)
	return c
}

// SeesPII reports whether a request's caller may see personal data.
func SeesPII(ctx context.Context) bool { return CallerOf(ctx).Scope&PII != 0 }

// PIIError refuses personal data to a caller. What names the data, and Instead, if set, what the caller can do.
type PIIError struct{ What, Instead string }

func (e *PIIError) Error() string {
	return strings.TrimSuffix(e.What+", so it needs a token with the scope pii; "+e.Instead, "; ")
}
