// Package operations tests what an operator relies on: security, monitoring, logs, help and completion.
package operations

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/sluice/client"
	"example.com/sluice/internal/sluicetest"
	"example.com/sluice/internal/testenv"
)

func TestMain(m *testing.M) { sluicetest.Main(m) }

var must = testenv.Must

// refused fails unless err holds the text, and no token.
func refused(t *testing.T, err error, want string) {
	t.Helper()
	// The first line of a command's error is the command line.
	_, said, _ := strings.Cut(fmt.Sprint(err), ": exit status")
	if said = cmp.Or(said, fmt.Sprint(err)); err == nil || !strings.Contains(said, want) || strings.Contains(said, secret) {
		t.Errorf("got %v, want an error with %q and no token", err, want)
	}
}

func starter(t *testing.T) *sluicetest.Project {
	return sluicetest.New(t, os.DirFS("../../examples/starter"))
}

const (
	// secret is in every token.
	secret        = "0123456789abcdef"
	publishToken  = "p-" + secret
	readToken     = "r-" + secret
	newReadToken  = "n-" + secret
	featuresToken = "f-" + secret
	adminToken    = "a-" + secret
	// serverName is all that the certificates have, though the servers are called by address.
	serverName = "sluice.test"
)

// secure gives a project TLS and tokens.
func secure(t *testing.T, p *sluicetest.Project) *testenv.Authority {
	authority := testenv.NewAuthority(t)
	p.Write("ca.pem", authority.PEM)
	renew(p, authority, time.Now().Add(time.Hour))
	p.Configure(`security:
  tls: {cert_file: cert.pem, key_file: key.pem, ca_file: ca.pem, server_name: %s}
  tokens: {publish: "${PUBLISH}", read: ["${READ}", "${NEW_READ}", "${NEWER_READ:-}"], administer: "${ADMIN}", features: "${FEATURES}"}`, serverName)
	p.Env = append(p.Env, "PUBLISH="+publishToken, "READ="+readToken, "NEW_READ="+newReadToken, "ADMIN="+adminToken, "FEATURES="+featuresToken)
	return authority
}

func renew(p *sluicetest.Project, authority *testenv.Authority, expiry time.Time) {
	cert, key := authority.Issue(serverName, expiry)
	p.Write("cert.pem", cert)
	p.Write("key.pem", key)
}

// caller trusts the project's authority, and sends a token unless that is empty.
func caller(t *testing.T, p *sluicetest.Project, token string) *http.Client {
	h, err := client.Access{Token: token, CAFile: filepath.Join(p.Dir, "ca.pem"), ServerName: serverName}.HTTPClient()
	must(t, err)
	t.Cleanup(h.CloseIdleConnections)
	return h
}

type reply struct {
	status int
	header http.Header
	body   string
}

// send calls a route, written as METHOD PATH, with an empty JSON object and headers written as NAME: VALUE.
func send(t *testing.T, h *http.Client, url, route string, headers ...string) reply {
	t.Helper()
	method, path, _ := strings.Cut(route, " ")
	body := ""
	if method == http.MethodPost || method == http.MethodPut {
		body = "{}"
	}
	request, err := http.NewRequestWithContext(t.Context(), method, url+path, strings.NewReader(body))
	must(t, err)
	request.Header.Set("Content-Type", "application/json")
	for _, header := range headers {
		if name, value, _ := strings.Cut(header, ": "); name == "Host" {
			request.Host = value
		} else {
			request.Header.Set(name, value)
		}
	}
	response, err := h.Transport.RoundTrip(request)
	must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(t, err)
	return reply{response.StatusCode, response.Header, string(text)}
}

// plain is a client with no proxy.
var plain = &http.Client{Transport: &http.Transport{}}
