package migrate

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/gocql/gocql"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/tlsfiles"
)

// Endpoint says where a cluster is.
type Endpoint struct {
	Hosts []string
	// Keyspace, on the target, takes the tables in place of their own.
	Keyspace string
	// Datacenter, if set, is the only one that is asked. The default Consistency is a quorum of what is asked.
	Datacenter, Consistency string
	User, Password          string
	TLS                     *tlsfiles.Client
}

var keyspaceName = regexp.MustCompile(`^\w+$`)

// ParseURL reads cql://[USER[:PASSWORD]@]HOST[:PORT][/KEYSPACE][?OPTION=VALUE&...]. No error holds the password.
func ParseURL(text string) (e Endpoint, err error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "cql" || u.Hostname() == "" || u.Fragment != "" || strings.Contains(u.Path+u.RawQuery, "@") {
		return e, errors.New("give a URL like cql://host:9042, with any special character of a password percent-encoded")
	}
	e = Endpoint{Hosts: []string{u.Host}, User: u.User.Username()}
	e.Password, _ = u.User.Password()
	if path := strings.Trim(u.Path, "/"); path != "" {
		var table string
		if e.Keyspace, table, err = parseName(path); err != nil || table != "" || !keyspaceName.MatchString(e.Keyspace) {
			return e, errors.New("the URL's path may only name a keyspace, in letters, digits and underscores")
		}
	}
	var files tlsfiles.Client
	var passwordFile, useTLS string
	options := map[string]*string{
		"datacenter": &e.Datacenter, "consistency": &e.Consistency, "password_file": &passwordFile, "tls": &useTLS,
		"ca_file": &files.CAFile, "cert_file": &files.CertFile, "key_file": &files.KeyFile, "server_name": &files.ServerName,
	}
	given, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return e, errors.New("the URL's options must be like ?datacenter=eu&tls=true")
	}
	for name := range given {
		if known := slices.Sorted(maps.Keys(options)); options[name] == nil {
			return e, fmt.Errorf("unknown option %q%s", name, fault.Hint(name, known))
		}
		*options[name] = given.Get(name)
	}
	if _, err := gocql.ParseConsistencyWrapper(e.Consistency); e.Consistency != "" && err != nil {
		return e, fmt.Errorf("consistency %q is none of CQL's, such as quorum, local_quorum or all", e.Consistency)
	}
	switch hasFiles := files != (tlsfiles.Client{}); {
	case useTLS == "true", useTLS == "" && hasFiles:
		e.TLS = &files
	case useTLS != "" && (useTLS != "false" || hasFiles):
		return e, errors.New("tls must be true, or false with no other option of TLS")
	}
	if passwordFile != "" {
		password, err := os.ReadFile(passwordFile)
		if err != nil {
			return e, fmt.Errorf("read password_file: %w", tlsfiles.WithoutPath(err))
		}
		e.Password = strings.TrimRight(strings.TrimPrefix(string(password), "\ufeff"), "\r\n")
	}
	return e, nil
}

// parseName reads KEYSPACE or KEYSPACE.TABLE. As in CQL, only double quotes keep capitals.
func parseName(text string) (keyspace, table string, err error) {
	parts := strings.Split(text, ".")
	for i, part := range parts {
		if len(part) > 2 && part[0] == '"' && part[len(part)-1] == '"' {
			parts[i] = part[1 : len(part)-1]
		} else {
			parts[i] = strings.ToLower(part)
		}
	}
	if len(parts) > 2 || slices.Contains(parts, "") {
		return "", "", fmt.Errorf("%q is neither KEYSPACE nor KEYSPACE.TABLE", text)
	}
	return parts[0], strings.Join(parts[1:], ""), nil
}

// Quote spells a name for CQL.
func Quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
