package mongodb_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/sluice/services/capture/mongodb"
)

func secretFile(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "secret")
	must(t, os.WriteFile(path, content, 0o600))
	return path
}

// certificate returns a file with a key, and a certificate for 127.0.0.1 that is its own authority.
func certificate(t *testing.T) string {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test"}, IPAddresses: []net.IP{{127, 0, 0, 1}}, IsCA: true, BasicConstraintsValid: true,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	return secretFile(t, append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...))
}

func TestTLSAndSCRAMWithTheLeastRights(t *testing.T) {
	t.Parallel()
	const password = "p@ss/w:rd%"
	cert := certificate(t)
	s := newServer(t, "--replSet", "own", "--keyFile", secretFile(t, []byte(rand.Text())),
		"--tlsMode", "requireTLS", "--tlsCertificateKeyFile", cert, "--tlsCAFile", cert, "--tlsAllowConnectionsWithoutCertificates")
	as := func(user, password, authority string) string {
		return fmt.Sprintf("mongodb://%s@%s/shop?authSource=admin&tls=true&tlsCAFile=%s", url.UserPassword(user, password), s.address, authority)
	}
	anonymous := "mongodb://" + s.address + "/shop?directConnection=true&tls=true&tlsCAFile=" + cert
	admin := func(format string, args ...any) {
		t.Helper()
		_, err := s.admin(fmt.Sprintf(format, args...))
		must(t, err)
	}
	s.client = connect(t, anonymous)
	admin(`{"replSetInitiate": {}}`)
	s.awaitRole(primary)
	admin(`{"createUser": "root", "pwd": "root", "roles": ["root"]}`)
	s.client = connect(t, as("root", "root", cert))
	admin(`{"createUser": "sluice", "pwd": %q, "roles": []}`, password)

	f := fixtureOn(t, "", s.db())
	f.tables("c")
	f.insert("c", `{"_id": 1}`)
	for address, phrase := range map[string]string{
		as("sluice", "wrong-"+password, cert):                                     "AuthenticationFailed",
		as("sluice", password, certificate(t)) + "&serverSelectionTimeoutMS=1500": "unknown authority",
		anonymous: "put a user and password in the source's url",
	} {
		f.source.URL = address
		if err := f.RunUntilIdle(); err == nil || !strings.Contains(err.Error(), phrase) || strings.Contains(err.Error(), "w:rd") {
			t.Errorf("got %v; want an error with %q, and no password", err, phrase)
		}
	}

	const (
		grant  = `db.getSiblingDB("admin").grantRolesToUser("sluice", [{role: "read", db: %q}])`
		images = `db.getSiblingDB("shop").runCommand({collMod: "c", changeStreamPreAndPostImages: {enabled: true}})`
	)
	f.source.URL = as("sluice", password, cert)
	f.same(f.examine("c"), "failed change stream: "+fmt.Sprintf(grant, "shop"), "failed oplog: "+fmt.Sprintf(grant, "local"))
	f.Refuses(fmt.Sprintf(grant, "shop"))
	admin(`{"grantRolesToUser": "sluice", "roles": [{"role": "read", "db": "shop"}]}`)
	f.same(f.examine("c"), "failed post-images: "+images, "failed oplog: "+fmt.Sprintf(grant, "local"))
	f.Refuses("keeps no post-images", images)
	admin(`{"createRole": "images", "roles": [], "privileges": [{"resource": {"db": "shop", "collection": ""}, "actions": ["collMod"]}]}`)
	admin(`{"grantRolesToUser": "sluice", "roles": ["images"]}`)
	f.Refuses("may not read local.oplog.rs")
	admin(`{"grantRolesToUser": "sluice", "roles": [{"role": "read", "db": "local"}]}`)
	f.Sync()
	f.same(f.examine("c"))

	admin(`{"revokeRolesFromUser": "sluice", "roles": ["images"]}`)
	for _, mechanism := range []string{"SCRAM-SHA-1", "SCRAM-SHA-256"} {
		f.source.URL = as("sluice", password, cert) + "&authMechanism=" + mechanism
		f.update("c", "1", `{"$inc": {"n": 1}}`)
		f.Sync()
		f.Must(f.matches("c"))
	}
}

func TestAStandaloneServerIsRefused(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	fixtureOn(t, s.url(), s.db()).Refuses("not in a replica set", "--replSet")
}

func TestBadURLsAreRefusedWithoutTheirPasswords(t *testing.T) {
	for address, phrase := range map[string]string{
		"mongodb://u:hunter2@127.0.0.1:1":                       "names no database",
		"mongodb://u:hunter2@127.0.0.1:1/admin":                 "authSource",
		"mongodb://u:hunter2/x@127.0.0.1:1/shop":                "percent-encoded",
		"mongodb://u:hunter2@x@127.0.0.1:1/shop":                "percent-encoded",
		"mongodb://u:hunter2%@127.0.0.1:1/shop":                 "percent-encoded",
		"mongodb://u:hunter2@127.0.0.1:1/shop?tlsCAFile=absent": "the files that they name",
	} {
		if _, err := mongodb.Opener(mongodb.Config{URL: address})(t.Context()); err == nil || !strings.Contains(err.Error(), phrase) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gave %v; want an error with %q, and no password", address, err, phrase)
		}
	}
}
