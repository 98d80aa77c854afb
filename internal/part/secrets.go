package part

import (
	"slices"
	"strings"
)

// section is a part of sluice.yaml that only some roles connect with. The console runs commands, and so uses them all.
type section struct {
	key   string
	roles Roles
	// secrets are the keys in it whose values a role that does not use it can do without.
	secrets []string
}

var sections = []section{
	{"sources", Roles{Capture}, nil}, // all of whose values are needed only to connect
	{"kafka", Roles{Capture, Registry, Ingest, Messages, Load, Derive, Exporter, Sink}, []string{"sasl.password", "sasl.client_secret"}},
	{"registry", Roles{Capture, Registry, Ingest, Messages, Load, Derive, Exporter, Sink}, []string{"url"}},
	{"store", Roles{Messages, Exporter, Sink, Features}, []string{"password"}}, // an export's state is read from the store
	{"messages.next_store", Roles{Messages}, []string{"password"}},
	{"derive", Roles{Derive}, []string{"webhook"}},
}

func (s Roles) use(c section) bool { return s.Has(Console) || s.Has(c.roles...) }

// Use reports whether one of the roles may connect with a setting of sluice.yaml, such as store.tls.key_file.
func (s Roles) Use(setting string) bool {
	return !slices.ContainsFunc(sections, func(c section) bool { return strings.HasPrefix(setting, c.key+".") && !s.use(c) })
}

// SpareSecrets lists the secrets of sluice.yaml, outside its sources, that the roles run without.
func (s Roles) SpareSecrets() (settings []string) {
	for _, c := range sections {
		if s.use(c) {
			continue
		}
		for _, key := range c.secrets {
			settings = append(settings, c.key+"."+key)
		}
	}
	return settings
}
