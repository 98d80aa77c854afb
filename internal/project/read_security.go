package project

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"example.com/sluice/internal/access"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/project/document"
)

// Security says who may call the server.
type Security struct {
	// TLS is nil for plain HTTP. CertFile and KeyFile are the server's; CAFile and ServerName verify other instances.
	TLS *TLS
	// Tokens is nil if callers need none.
	Tokens *Tokens
	// Hosts are further names that a server with neither answers to, in lower case.
	Hosts         []string
	AllowInsecure bool
	// Unset is Project.Unset for these settings, which matter only to `up`.
	Unset fault.List
}

// Tokens lists the tokens of each scope.
type Tokens struct {
	Publish, Features, Read, PII, Administer []Token
}

// Token has the name of its variable or, if it has none, of its scope. One of several has its number too.
type Token struct {
	Name string
	Secret
}

// Grants is empty, and so admits no one, while the variables that hold the tokens are not set.
func (t *Tokens) Grants() access.Tokens {
	granted := access.Tokens{}
	scopes := []access.Scope{access.Administer, access.PII, access.Read, access.Features, access.Publish}
	for i, tokens := range [][]Token{t.Administer, t.PII, t.Read, t.Features, t.Publish} {
		for _, token := range tokens {
			granted.Grant(token.Name, token.Reveal(), scopes[i])
		}
	}
	return granted
}

// MayExpose reports whether the server may listen beyond loopback. It holds whether or not the variables are set.
func (s Security) MayExpose() bool { return s.AllowInsecure || s.TLS != nil && s.Tokens != nil }

func (s *Security) read(f *document.Fields) {
	files, tokens := f.Get("tls"), f.Get("tokens")
	s.Unset = tokens.TakeUnset(func() {
		if f.Has("tls") {
			s.TLS = &TLS{}
			files.Fields(s.TLS.readServer)
		}
		if f.Has("tokens") {
			s.Tokens = &Tokens{}
			tokens.Fields(s.Tokens.read)
		}
	})
	if t := s.Tokens; t != nil && len(s.Unset) == 0 && len(t.Grants()) == 0 {
		// A variable with an empty default may yet be set where `up` runs.
		s.Unset.Addf(tokens.At(), "tokens holds no token; give one under publish, features, read, pii or administer")
	}
	isName := func(host string) bool { return hostName.MatchString(host) && !strings.Contains(host, ":") }
	for _, host := range addresses(f.Get("hosts"), "a list of host names, with no scheme or port", isName) {
		s.Hosts = append(s.Hosts, strings.ToLower(host))
	}
	s.AllowInsecure = document.Setting(f.Get("allow_insecure"), "true or false", func(text string) (on, ok bool) {
		on = strings.EqualFold(text, "true")
		return on, on || strings.EqualFold(text, "false")
	})
}

func (t *TLS) readServer(f *document.Fields) {
	t.CertFile, t.KeyFile = text(f.Need("cert_file", "the server's certificate, in PEM")), text(f.Need("key_file", "the private key of cert_file"))
	t.CAFile, t.ServerName = text(f.Get("ca_file")), text(f.Get("server_name"))
}

// tokenSpelling is RFC 6750's, which passes unchanged through headers and Basic authentication.
var tokenSpelling = regexp.MustCompile(`^[\w.~+/=-]{16,512}$`)

func (t *Tokens) read(f *document.Fields) {
	scope := func(key string) (tokens []Token) {
		const want = "16 to 512 letters, digits or any of - . _ ~ + / =, such as `openssl rand -hex 32` prints"
		for _, item := range f.Get(key).Items() {
			// One variable may hold several, between commas.
			secrets := document.Secret(item, want, func(s string) (found []Secret, ok bool) {
				parts := strings.Split(s, ",")
				for _, part := range parts {
					found = append(found, Secret(strings.TrimSpace(part)))
				}
				return found, !slices.ContainsFunc(found, func(token Secret) bool { return !tokenSpelling.MatchString(token.Reveal()) })
			})
			for i, secret := range secrets {
				name := fmt.Sprintf("%s[%d]", key, len(tokens))
				if variables, _ := item.Variables(); len(variables) > 0 && len(secrets) > 1 {
					name = fmt.Sprintf("%s[%d]", variables[0].Name, i)
				} else if len(variables) > 0 {
					name = variables[0].Name
				}
				tokens = append(tokens, Token{name, secret})
			}
		}
		return tokens
	}
	t.Publish, t.Features, t.Read = scope("publish"), scope("features"), scope("read")
	t.PII, t.Administer = scope("pii"), scope("administer")
}
