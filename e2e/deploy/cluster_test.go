package deploy

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"example.com/sluice/client"
	"example.com/sluice/internal/sluicetest"
	"example.com/sluice/internal/testenv"
)

const namespace = "data"

// cluster is a real control plane with no node: etcd, kube-apiserver with RBAC and pod security, and the
// controllers of Jobs and Deployments.
type cluster struct {
	t                    *testing.T
	dir, url, token, bin string
	web                  *http.Client
}

func newCluster(t *testing.T) *cluster {
	c := &cluster{t: t, dir: t.TempDir(), token: rand.Text(), bin: filepath.Dir(sluicetest.Tool(t, "kubernetes", "kubectl"))}
	certify(t, c.dir, "IP:127.0.0.1")
	must(t, os.WriteFile(filepath.Join(c.dir, "tokens.csv"), []byte(c.token+",admin,1,system:masters\n"), 0o600))
	var err error
	c.web, err = client.Access{Token: c.token, CAFile: filepath.Join(c.dir, "tls.crt")}.HTTPClient()
	must(t, err)

	etcd, peer, port := "http://127.0.0.1:"+testenv.FreePort(t), "http://127.0.0.1:"+testenv.FreePort(t), testenv.FreePort(t)
	c.url = "https://127.0.0.1:" + port
	c.writeConfig(filepath.Join(c.dir, "admin.yaml"), c.token)
	daemon(t, c.command("etcd", "--data-dir=etcd", "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer))
	daemon(t, c.command("kube-apiserver", "--etcd-servers="+etcd, "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port="+port,
		"--endpoint-reconciler-type=none", "--watch-cache=false", "--tls-cert-file=tls.crt", "--tls-private-key-file=tls.key", "--token-auth-file=tokens.csv",
		"--authorization-mode=RBAC", "--service-cluster-ip-range=10.0.0.0/24", "--service-account-issuer="+c.url,
		"--service-account-key-file=tls.key", "--service-account-signing-key-file=tls.key"))
	testenv.Eventually(t, func() error { return c.call(http.MethodGet, "/readyz", nil, nil) })
	daemon(t, c.command("kube-controller-manager", "--kubeconfig=admin.yaml", "--leader-elect=false", "--secure-port=0",
		"--controllers=job,deployment,replicaset,garbagecollector,serviceaccount"))
	return c
}

// podIP takes its network from the API server's port, which no other test has.
func (c *cluster) podIP(n int) string {
	port := netip.MustParseAddrPort(strings.TrimPrefix(c.url, "https://")).Port()
	return fmt.Sprintf("127.%d.%d.%d", port>>8, port&0xff, 1+n)
}

func (c *cluster) writeConfig(path, token string) {
	text := fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: test, clusters: [{name: test, cluster: {server: %q, certificate-authority: %q}}],
users: [{name: test, user: {token: %q}}], contexts: [{name: test, context: {cluster: test, user: test, namespace: %s}}]}`,
		c.url, filepath.Join(c.dir, "tls.crt"), token, namespace)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		c.t.Error(err)
	}
}

// env lets kubectl be found, and reach this cluster and no other.
func (c *cluster) env() []string {
	return []string{"HOME=" + c.dir, "PATH=" + c.bin, "KUBECONFIG=" + filepath.Join(c.dir, "admin.yaml")}
}

func (c *cluster) command(program string, args ...string) *exec.Cmd {
	command := exec.Command(filepath.Join(c.bin, program), args...)
	command.Dir, command.Env = c.dir, c.env()
	return command
}

func (c *cluster) kubectl(args ...string) string {
	c.t.Helper()
	return testenv.Output(c.t, c.command("kubectl", args...))
}

// deploy is the one command that takes a project to the cluster. The API server warns of a pod that it would refuse.
func (c *cluster) deploy(p *sluicetest.Project, flags ...string) string {
	c.t.Helper()
	args := []string{"deploy", "kubernetes", "--image", "acme/sluice:test", "--namespace", namespace, "--apply"}
	command := p.Command(append(args, flags...)...)
	command.Env = c.env()
	printed, err := command.CombinedOutput()
	if err != nil || bytes.Contains(printed, []byte("Warning")) {
		c.t.Fatalf("deploy: %v\n%s", err, printed)
	}
	return string(printed)
}

// call sends a body, as a patch if the method is PATCH, and decodes the reply. Either may be nil.
func (c *cluster) call(method, path string, body, reply any) error {
	var sent io.Reader
	if body != nil {
		text, err := json.Marshal(body)
		if sent = bytes.NewReader(text); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.url+path, sent)
	if err != nil {
		return err
	}
	if request.Header.Set("Content-Type", "application/json"); method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := c.web.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusBadRequest {
		err = fmt.Errorf("%s %s: %s", method, path, text)
	}
	if err != nil || reply == nil {
		return err
	}
	return json.Unmarshal(text, reply)
}

func inNamespace(parts ...string) string {
	return "/api/v1/namespaces/" + namespace + "/" + strings.Join(parts, "/")
}

// admit writes a kubeconfig with the token of a service account, which has only the rights that the manifests give it.
func (c *cluster) admit(account, path string) error {
	var issued struct{ Status struct{ Token string } }
	err := c.call(http.MethodPost, inNamespace("serviceaccounts", account, "token"), struct{}{}, &issued)
	c.writeConfig(path, issued.Status.Token)
	return err
}
