package sluicetest

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"example.com/sluice/internal/testenv"
)

// Feast is a feature repository of real Feast.
type Feast struct {
	t   testing.TB
	Dir string
}

// NewFeast takes the YAML of online_store, and runs a script that writes the data and applies the definitions.
func NewFeast(t testing.TB, onlineStore, script string, args ...string) Feast {
	t.Helper()
	f := Feast{t, t.TempDir()}
	config := "project: peer\nprovider: local\nregistry: {path: registry.db, cache_ttl_seconds: 0}\nentity_key_serialization_version: 3\n" +
		"materialization: {online_write_batch_size: 10000}\nonline_store: " + onlineStore
	script, err := filepath.Abs(script)
	if err == nil {
		err = os.WriteFile(filepath.Join(f.Dir, "feature_store.yaml"), []byte(config), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	f.Run("python", append([]string{script}, args...)...)
	return f
}

// Command prepares python or feast, in the repository and in a process group of its own.
func (f Feast) Command(program string, args ...string) *exec.Cmd {
	command := exec.Command(Peer(f.t, "feast", program), args...)
	command.Dir, command.Env = f.Dir, []string{"HOME=" + f.Dir, "FEAST_USAGE=False", "DO_NOT_TRACK=1", "AWS_EC2_METADATA_DISABLED=true"}
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return command
}

// Run runs a command that must succeed, and returns its stdout.
func (f Feast) Run(program string, args ...string) string {
	f.t.Helper()
	command := f.Command(program, args...)
	command.Stderr = f.t.Output()
	stdout, err := command.Output()
	if err != nil {
		f.t.Fatalf("%s: %v\n%s", command, err, stdout)
	}
	return string(stdout)
}

// Materialize prepares the command that fills the online store with all the data.
func (f Feast) Materialize() *exec.Cmd {
	return f.Command("feast", "materialize", "2000-01-01T00:00:00", "2100-01-01T00:00:00")
}

// Serve starts Feast's server, which ends with the test, and returns its URL.
func (f Feast) Serve(flags ...string) string {
	f.t.Helper()
	port := testenv.FreePort(f.t)
	server := f.Command("feast", append([]string{"serve", "--host", "127.0.0.1", "--port", port, "--no-access-log", "--registry_ttl_sec", "3600"}, flags...)...)
	server.Stderr = f.t.Output()
	if err := server.Start(); err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(func() {
		_ = syscall.Kill(-server.Process.Pid, syscall.SIGKILL) // its workers too; it may have ended
		_ = server.Wait()                                      // which reports the signal
	})
	url := "http://127.0.0.1:" + port
	testenv.Eventually(f.t, func() error {
		response, err := http.Get(url + "/health")
		if err != nil {
			return err
		}
		if response.Body.Close(); response.StatusCode != http.StatusOK {
			return fmt.Errorf("its health is %s", response.Status)
		}
		return nil
	})
	return url
}
