package deploy

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"

	"example.com/sluice/internal/sluicetest"
	"example.com/sluice/internal/testenv"
)

// No pod of this project is started, so nothing connects to its back ends.
const secretive = `kafka:
  brokers: ["127.0.0.1:1"]
  tls: {ca_file: secrets/kafka.pem}
  sasl: {mechanism: plain, user: sluice, password: "${KAFKA}"}
warehouse: {bigquery: {project: acme, endpoint: "http://127.0.0.1:1", storage_endpoint: "127.0.0.1:1"}}
store: {hosts: ["127.0.0.1:1"], user: sluice, password: "${STORE}", tls: {ca_file: secrets/store.pem}}
derive: {webhook: "${HOOK}"}
security: {allow_insecure: true}
sources:
  shop: {url: "${SHOP}"}
`

var projectFiles = map[string]string{
	"models/core/doubled.sql":  "SELECT core.twice(n) AS n FROM seeds.numbers",
	"functions/core/twice.sql": "CREATE FUNCTION core.twice(n INT64) AS (2 * n)",
	"seeds/numbers.csv":        "n\n1\n",
}

func TestApply(t *testing.T) {
	p, c := sluicetest.New(t, nil), newCluster(t)
	p.Write("sluice.yaml", secretive+"runner: kubernetes\n")
	for name, text := range projectFiles {
		p.Write(name, text)
	}
	c.deploy(p, "--allow-service-account=finance,team-a")
	t.Run("each role has its own secrets and room to spool", c.testGrants)
	t.Run("pods get SQL files, functions and seeds", c.testArchive)
	t.Run("what the project no longer has is removed", func(t *testing.T) { c.testPruning(t, p) })
}

func (c *cluster) testGrants(t *testing.T) {
	want := map[string]string{
		"capture":  "[KAFKA SHOP] [*] 4Gi",
		"registry": "[KAFKA] [kafka.pem] 1Gi",
		"ingest":   "[KAFKA] [kafka.pem] 4Gi",
		"messages": "[KAFKA STORE] [kafka.pem store.pem] 1Gi",
		"load":     "[KAFKA] [kafka.pem] 1Gi",
		"derive":   "[HOOK KAFKA] [kafka.pem] 1Gi",
		"export":   "[KAFKA STORE] [kafka.pem store.pem] 1Gi",
		"sink":     "[KAFKA STORE] [kafka.pem store.pem] 1Gi",
		"features": "[STORE] [store.pem] 1Gi",
		"console":  "[HOOK KAFKA SHOP STORE] [*] 4Gi",
	}
	for _, role := range roles {
		var d apps.Deployment
		must(t, c.call(http.MethodGet, "/apis/apps/v1/namespaces/"+namespace+"/deployments/sluice-"+role, nil, &d))
		if got := grants(d.Spec.Template.Spec); got != want[role] {
			t.Errorf("%s has %s, want %s", role, got, want[role])
		}
	}
	var jobs core.PodTemplate
	must(t, c.call(http.MethodGet, inNamespace("podtemplates", "sluice-run"), nil, &jobs))
	if got := grants(jobs.Template.Spec) + " " + jobs.Annotations["sluice/service-accounts"]; got != "[HOOK] [] 1Gi finance,team-a" {
		t.Errorf("jobs have %s", got)
	}
}

// grants gives a pod's secret variables, its secret files and its disk.
func grants(pod core.PodSpec) string {
	var variables, files []string
	for _, e := range pod.Containers[0].Env {
		if e.ValueFrom != nil && e.ValueFrom.SecretKeyRef != nil {
			variables = append(variables, e.Name)
		}
	}
	for _, v := range pod.Volumes {
		if v.Secret == nil {
			continue
		}
		if len(v.Secret.Items) == 0 {
			files = append(files, "*")
		}
		for _, item := range v.Secret.Items {
			files = append(files, item.Key)
		}
	}
	return fmt.Sprint(variables, files, pod.Containers[0].Resources.Requests.StorageEphemeral())
}

func (c *cluster) testArchive(t *testing.T) {
	var maps core.ConfigMapList
	must(t, c.call(http.MethodGet, inNamespace("configmaps"), nil, &maps))
	archive, pod := filepath.Join(t.TempDir(), "project.tar.gz"), sluicetest.New(t, nil)
	must(t, os.WriteFile(archive, maps.Items[0].BinaryData["project.tar.gz"], 0o600))
	pod.Run("deploy", "unpack", archive)
	for name, want := range projectFiles {
		if got := pod.Read(name); got != want {
			t.Errorf("%s is %q", name, got)
		}
	}
}

func (c *cluster) testPruning(t *testing.T, p *sluicetest.Project) {
	listed := func(kinds string) []string { return strings.Fields(c.kubectl("get", kinds, "--output=name")) }
	first := listed("configmaps")[0]
	c.kubectl("create", "configmap", "copy")
	c.kubectl("label", "configmap", "copy", "app.kubernetes.io/managed-by=sluice")
	c.kubectl("create", "serviceaccount", "theirs")
	testenv.Eventually(t, func() error { return c.wantPods(true) })

	p.Write("sluice.yaml", secretive)
	if printed := c.deploy(p); !strings.Contains(printed, "kept "+first) || !strings.Contains(printed, "removed podtemplate/sluice-run") {
		t.Errorf("with the old pods still there, it printed:\n%s", printed)
	}
	got := strings.ReplaceAll(strings.Join(listed("serviceaccounts,podtemplates,roles,rolebindings"), " "), "serviceaccount/", "")
	if want := "default sluice sluice-derive sluice-serving theirs"; got != want {
		t.Errorf("the namespace has %s, want %s", got, want)
	}

	c.kubectl("delete", "deployments", "--all", "--wait=false")
	testenv.Eventually(t, func() error { return c.wantPods(false) })
	c.deploy(p)
	if left := listed("configmaps"); len(left) != 2 || slices.Contains(left, first) || !slices.Contains(left, "configmap/copy") {
		t.Errorf("once the old pods have gone, there are %v", left)
	}
}

func (c *cluster) wantPods(some bool) error {
	if listed := strings.Fields(c.kubectl("get", "pods,replicasets", "--output=name", "--ignore-not-found")); len(listed) > 0 != some {
		return fmt.Errorf("there are %v", listed)
	}
	return nil
}

// The roles start as their pods would, with only the variables that those get.
func TestARoleNeedsOnlyItsOwnSecrets(t *testing.T) {
	p := sluicetest.New(t, nil)
	p.UseKafka()
	p.Configure(`store: {hosts: [%q], user: sluice, password: "${STORE}"}
derive: {webhook: "${HOOK}"}`, testenv.Cassandra(t)[0])
	p.Run("up", "--only=registry,ingest,load", "--until-idle")
	for role, variable := range map[string]string{"features": "STORE", "derive": "HOOK"} {
		_, err := p.Try("up", "--only="+role, "--until-idle")
		testenv.WantError(t, err, "variable "+variable+", which is not set")
	}
}
