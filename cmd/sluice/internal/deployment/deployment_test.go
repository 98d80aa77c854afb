package deployment_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/sluice/cmd/sluice/internal/deployment"
	"example.com/sluice/internal/testenv"
)

const shared = "kafka: {brokers: [kafka:9092]}\nwarehouse: {bigquery: {project: acme}}\nsecurity: {allow_insecure: true}\n"

var cluster = deployment.Cluster{Image: "acme/sluice:1.0", Namespace: "data"}

func withConfig(config string) deployment.Files {
	return deployment.Files{"sluice.yaml": []byte(config), "models/core/one.yaml": []byte("query: SELECT 1 AS n")}
}

func TestWhatPodsCannotRunIsRefused(t *testing.T) {
	for config, want := range map[string]string{
		"security: {allow_insecure: true}":                                                "cannot share the embedded broker; set kafka.brokers\nsluice.yaml: pods cannot share the embedded warehouse",
		"kafka: {brokers: [kafka:9092]}":                                                  "pods listen beyond loopback",
		shared + "messages: {}":                                                           "set store.hosts",
		shared + "store: {hosts: [s], user: u, password: hunter2}":                        "sluice.yaml:4:40: store.password holds a secret",
		shared + "store: {hosts: [s], user: u, password: '${P:-hunter2}'}":                "store.password holds a secret",
		shared + "sources: {a: {url: 'postgres://u:hunter2@db/a'}}":                       "sources.a.url holds a secret",
		shared + "sources: {a: {url: '${A:-postgres://u:hunter2@db/a}'}}":                 "sources.a.url holds a secret",
		shared + "sources: {a: {url: 'postgres://db/a?user=u&password=hunter2'}}":         "sources.a.url holds a secret",
		shared + "derive: {webhook: 'https://hooks.example/hunter2'}":                     "derive.webhook holds a secret",
		"security: {tokens: {read: [hunter2hunter2hunter2]}}":                             "security.tokens.read.0 holds a secret",
		shared + "store: {hosts: [s], tls: {ca_file: certs/ca.pem}}":                      "move it to secrets/ca.pem",
		shared + "sources: {a: {url: 'postgres://u:${P}@db/a?sslrootcert=certs/ca.pem'}}": "move it to secrets/ca.pem",
		shared + "# was postgres://u:hunter2@db/a":                                        "sluice.yaml:4:1: this comment holds a password",
		shared + "messages: {advertise: 'http://${POD_IP}:7420'}":                         "remove messages.advertise",
		"security: {tls: {cert_file: a, key_file: b}}\nmessages:":                         "set security.tls.server_name",
		shared + "store: {hosts: [s], tls: {ca_file: '${CA}'}}":                           "a variable hides this one",
		shared + "store: {hosts: [s], tls: {ca_file: 'secrets/${CA}.pem'}}":               "a variable hides this one",
		shared + "store: {hosts: [s], tls: {ca_file: '${CA:-secrets/ca.pem}'}}":           "",
		shared + "store: {hosts: [s], tls: {ca_file: '/etc/ssl/${CA}.pem'}}":              "",
		shared + "# as in postgres://u:${P}@db/a":                                         "",
		shared + "sources: {a: {url: 'postgres://u:${P}@db/a'}}":                          "",
		shared + "store: {hosts: ['${S}'], tls: {ca_file: secrets/ca.pem}}\nmessages:":    "",
	} {
		_, err := deployment.Kubernetes(withConfig(config), cluster)
		if got := fmt.Sprint(err); (err == nil) != (want == "") || !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s\ngives %v, want %q", config, err, want)
		}
	}
	for _, bad := range []deployment.Cluster{{Image: "a\n- b", Namespace: "data"}, {Image: "sluice", Namespace: "A: b"}, {Image: "sluice", Namespace: "default"}} {
		if _, err := deployment.Kubernetes(withConfig(shared), bad); err == nil {
			t.Errorf("%q is accepted", bad)
		}
	}
}

func TestManifestsReferToSecretsAndHoldNone(t *testing.T) {
	t.Setenv("SHOP_URL", "postgres://u:hunter2@db/shop")
	m, err := deployment.Kubernetes(withConfig(shared+"sources: {shop: {url: '${SHOP_URL}', retention: '${KEEP:-1d}'}}"), cluster)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := fmt.Sprint(m.Roles, m.Variables), "[capture console derive load registry] [SHOP_URL]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for name, text := range m.Files {
		if bytes.Contains(text, []byte("hunter2")) {
			t.Errorf("%s has the password", name)
		}
	}
	if text := string(m.Files["kustomization.yaml"]); !strings.Contains(text, `key: "KEEP", optional: true`) || strings.Contains(text, "jobs") {
		t.Errorf("the kustomization is\n%s", text)
	}
}

func TestALargeProjectIsPackedWholeOrRefused(t *testing.T) {
	testenv.NotQuick(t)
	files := withConfig(shared)
	for i := range 10_000 {
		files[fmt.Sprintf("models/team%d/m%d.yaml", i%50, i)] = fmt.Appendf(nil, "merge_key: id\nquery: SELECT id, SUM(n) + %d AS n FROM core.m%d GROUP BY id", i, i/2)
	}
	first, err := deployment.Kubernetes(files, cluster)
	if err != nil {
		t.Fatal(err)
	}
	if again, _ := deployment.Kubernetes(files, cluster); !bytes.Equal(first.Files["project.tar.gz"], again.Files["project.tar.gz"]) {
		t.Error("the same project gives another archive, which would restart every pod")
	}
	dir := t.TempDir()
	if err := first.Files.Write(dir); err != nil {
		t.Fatal(err)
	}
	if err := deployment.Unpack(filepath.Join(dir, "project.tar.gz"), filepath.Join(dir, "pod")); err != nil {
		t.Fatal(err)
	}
	for name, want := range files {
		if got, err := os.ReadFile(filepath.Join(dir, "pod", name)); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("%s is %q: %v", name, got, err)
		}
	}

	files["schemas/noise.txt"] = make([]byte, 1<<20)
	rand.Read(files["schemas/noise.txt"])
	if _, err := deployment.Kubernetes(files, cluster); err == nil || !strings.Contains(err.Error(), "a ConfigMap takes") {
		t.Errorf("got %v", err)
	}
}

func TestASeedThatDoesNotFitIsNamed(t *testing.T) {
	files := withConfig(shared)
	files["seeds/small.csv"], files["seeds/codes.csv"] = []byte("code\na\n"), []byte("code\n")
	for range 70_000 {
		files["seeds/codes.csv"] = fmt.Appendln(files["seeds/codes.csv"], rand.Text())
	}
	_, err := deployment.Kubernetes(files, cluster)
	testenv.WantError(t, err, "a ConfigMap takes", "the largest seed is seeds/codes.csv")
}

func TestAModelRunsOnlyAsAnAllowedAccount(t *testing.T) {
	files := withConfig(shared + "runner: '${RUNNER:-local}'")
	files["models/core/pay.yaml"] = []byte("schedule: '@daily'\nservice_account: finance\nquery: SELECT 1 AS n")
	allowing := func(names ...string) error {
		_, err := deployment.Kubernetes(files, deployment.Cluster{Image: "sluice", Namespace: "data", ServiceAccounts: names})
		return err
	}
	testenv.WantError(t, allowing(), "models/core/pay.yaml:2:18", "--allow-service-account finance")
	testenv.WantError(t, allowing("other"), "--allow-service-account finance")
	testenv.WantError(t, allowing("finance", "A: b"), `"A: b" is not`)
	testenv.Must(t, allowing("other", "finance"))
}

func TestAnOverlayIsAppliedAndNeverOverwritten(t *testing.T) {
	m, err := deployment.Kubernetes(withConfig(shared), cluster)
	root := t.TempDir()
	dir, overlay := filepath.Join(root, "kubernetes"), filepath.Join(root, "overlay")
	if err := errors.Join(err, m.Write(dir), m.Write(dir)); err != nil || deployment.Outermost(dir) != dir {
		t.Fatalf("%s is to be applied: %v", deployment.Outermost(dir), err)
	}
	if err := (deployment.Files{"kustomization.yaml": []byte("resources: [../kubernetes]")}).Write(overlay); err != nil || deployment.Outermost(dir) != overlay {
		t.Fatalf("%s is to be applied: %v", deployment.Outermost(dir), err)
	}
	if err := m.Write(overlay); err == nil || !strings.Contains(err.Error(), "Sluice did not write") {
		t.Errorf("got %v", err)
	}
}
