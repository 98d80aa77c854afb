// Package access decides which requests a server takes: by the scope of their token, and by where a browser
// says that they come from. Whatever it is not told to allow, it refuses.
package access

import (
	"cmp"
	"crypto/sha256"
	"net/http"
	"strings"
)

// Scope is a set of rights. A route lists those of which a caller needs one.
type Scope uint8

// The scopes. A route that is Public needs no token.
const (
	Publish Scope = 1 << iota
	Read
	Administer
	Features
	// PII lets a reader see personal data.
	PII

	Public Scope = 0
)

func (s Scope) String() string {
	var names []string
	for i, name := range []string{"publish", "read", "administer", "features", "pii"} {
		if s&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, " or ")
}

// Tokens holds who has each token. It keeps only digests, so the time of a look-up tells nothing of a token.
type Tokens map[[sha256.Size]byte]Caller

// Grant adds a scope to a token, which keeps the first name that it is given. Administer includes all other scopes,
// PII includes Read, and that Features.
func (t Tokens) Grant(name, token string, scope Scope) {
	if scope&Administer != 0 {
		scope |= Publish | PII
	}
	if scope&PII != 0 {
		scope |= Read
	}
	if scope&Read != 0 {
		scope |= Features
	}
	digest := sha256.Sum256([]byte(token))
	t[digest] = Caller{Name: cmp.Or(t[digest].Name, name), Scope: t[digest].Scope | scope}
}

// Scope returns all that a token may do, which is nothing for one that is not known.
func (t Tokens) Scope(token string) Scope { return t[sha256.Sum256([]byte(token))].Scope }

// Caller returns who has sent a request. It is zero for one with no known token.
func (t Tokens) Caller(r *http.Request) Caller { return t[sha256.Sum256([]byte(tokenOf(r)))] }

// Check returns nil if the request has a token with one of the scopes.
func (t Tokens) Check(r *http.Request, need Scope) *Refusal {
	if need == Public {
		return nil
	}
	token := tokenOf(r)
	switch granted := t.Scope(token); {
	case token == "":
		return &Refusal{http.StatusUnauthorized, "this needs a token with the scope " + need.String() + ", sent as Authorization: Bearer TOKEN"}
	case granted == 0:
		return &Refusal{http.StatusUnauthorized, "the token is not among this server's security.tokens"}
	case granted&need == 0:
		return &Refusal{http.StatusForbidden, "this needs a token with the scope " + need.String() + ", which the one sent lacks"}
	}
	return nil
}

// tokenOf also takes the password of Basic authentication, which is all that many registry clients can send.
func tokenOf(r *http.Request) string {
	if _, password, ok := r.BasicAuth(); ok {
		return password
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

// Refusal says why a request is not served. It repeats nothing that the request held.
type Refusal struct {
	Status  int
	Message string
}
