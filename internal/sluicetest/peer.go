package sluicetest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Peer returns the path of a program among the Python packages of bench/peers/NAME.txt, installing them if need be.
func Peer(t testing.TB, name, program string) string {
	t.Helper()
	root, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "example.com/sluice").Output()
	if err != nil {
		t.Fatalf("find the repository: %v", err)
	}
	install := exec.Command(filepath.Join(strings.TrimSpace(string(root)), "scripts", "peer"), name)
	install.Stderr = os.Stderr
	bin, err := install.Output()
	if err != nil {
		t.Fatalf("install %s: %v", name, err)
	}
	return filepath.Join(strings.TrimSpace(string(bin)), program)
}
