package project

import (
	"regexp"
	"slices"
	"strings"

	"example.com/sluice/internal/project/document"
)

// Store chooses the serving store: SQLite unless Hosts is set.
type Store struct {
	Hosts []string
	// Keyspace defaults to "sluice".
	Keyspace   string
	Datacenter string
	// Consistency and ReadConsistency are CQL's names, in upper case.
	Consistency, ReadConsistency string
	TLS                          *TLS
	User                         string
	Password                     Secret
	// FillRate is in rows a second.
	FillRate int
}

var keyspace = regexp.MustCompile(`^[A-Za-z]\w{0,47}$`)

func (s *Store) read(f *document.Fields) {
	s.Hosts = addresses(f.Get("hosts"), "a list of HOST or HOST:PORT", isHost)
	s.Keyspace = matching(f.Get("keyspace"), "a letter and then at most 47 letters, digits or underscores", keyspace)
	s.FillRate = int(count(f.Get("fill_rate"), 1, 1e9))
	s.Datacenter, s.TLS = text(f.Get("datacenter")), readTLS(f)
	s.Consistency, s.ReadConsistency = consistency(f.Get("consistency")), consistency(f.Get("read_consistency"))
	if f.Has("user") || f.Has("password") {
		s.User, s.Password = text(f.Need("user", "the role to log in as")), Secret(text(f.Need("password", "such as ${STORE_PASSWORD}")))
	} else {
		f.Get("user") // so that a misspelling of either is told the right one
		f.Get("password")
	}
	for _, key := range []string{"datacenter", "tls", "consistency", "read_consistency", "user"} {
		if f.Has(key) && !f.Has("hosts") {
			f.Get(key).Faultf("%s needs hosts; without them the store is a SQLite file", key)
		}
	}
}

func consistency(v document.Value) string {
	levels := []string{"quorum", "local_quorum", "all", "one", "local_one"}
	return document.Setting(v, "one of "+strings.Join(levels, ", "), func(s string) (string, bool) {
		return strings.ToUpper(s), slices.Contains(levels, strings.ToLower(s))
	})
}
