package mysql

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
)

// address is a parsed URL.
type address struct {
	host, user, password, database string
	// tls is nil for a plain connection. If optional, it is given up where the server has no TLS.
	tls      *tls.Config
	optional bool
}

var urlOptions = []string{"ssl-mode", "ssl-ca", "ssl-cert", "ssl-key"}

// parseURL quotes no part of the URL in a fault, since it could be part of the password.
func parseURL(text string) (address, error) {
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.User.Username() == "" || len(u.Path) < 2 || u.Fragment != "" ||
		strings.Contains(u.EscapedPath()+u.RawQuery, "@") {
		return address{}, errors.New("the URL is not valid; write it as mysql://USER:PASSWORD@HOST:PORT/DATABASE?OPTIONS, " +
			"with any @ / ? # or % in a part percent-encoded")
	}
	options, err := url.ParseQuery(u.RawQuery)
	known := err == nil
	for name := range options {
		known = known && slices.Contains(urlOptions, name)
	}
	if !known {
		return address{}, fmt.Errorf("the URL has an unknown option; the options are %s", strings.Join(urlOptions, ", "))
	}
	a := address{host: net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "3306")), user: u.User.Username(), database: u.Path[1:]}
	a.password, _ = u.User.Password()
	return a, a.secure(u.Hostname(), options)
}

// secure gives the options the meanings that they have for the mysql client.
func (a *address) secure(host string, options url.Values) (err error) {
	mode := "preferred"
	if options.Has("ssl-ca") {
		mode = "verify_ca"
	}
	config := &tls.Config{ServerName: host, InsecureSkipVerify: true}
	switch strings.ToLower(cmp.Or(options.Get("ssl-mode"), mode)) {
	case "disabled":
		return nil
	case "preferred":
		a.optional = true
	case "required":
	case "verify_ca":
		config.VerifyConnection = func(state tls.ConnectionState) error { return verifyChain(state.PeerCertificates, config.RootCAs) }
	case "verify_identity":
		config.InsecureSkipVerify = false
	default:
		return errors.New("the URL's ssl-mode is not one of disabled, preferred, required, verify_ca and verify_identity")
	}
	if options.Has("ssl-ca") {
		config.RootCAs = x509.NewCertPool()
		if pem, err := os.ReadFile(options.Get("ssl-ca")); err != nil || !config.RootCAs.AppendCertsFromPEM(pem) {
			return errors.New("the URL's ssl-ca does not name a readable file of PEM certificates")
		}
	}
	if options.Has("ssl-cert") || options.Has("ssl-key") {
		config.Certificates = make([]tls.Certificate, 1)
		if config.Certificates[0], err = tls.LoadX509KeyPair(options.Get("ssl-cert"), options.Get("ssl-key")); err != nil {
			return errors.New("the URL's ssl-cert and ssl-key do not name readable PEM files of a certificate and its key")
		}
	}
	a.tls = config
	return nil
}

// verifyChain checks who signed a certificate, but not whom it names.
func verifyChain(chain []*x509.Certificate, roots *x509.CertPool) error {
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
	for _, link := range chain[1:] {
		options.Intermediates.AddCert(link)
	}
	_, err := chain[0].Verify(options)
	return err
}
