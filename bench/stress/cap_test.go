package stress

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/sluice/internal/testenv"
)

// capped makes a control group below this process's own, with a limit on memory as a container has, and returns a
// command that runs its arguments in it. The kernel kills a process that passes the limit.
func capped(b *testing.B, bytes int64) (launcher []string) {
	parent, limit := "", ""
	for line := range strings.Lines(testenv.ReadFile(b, "/proc/self/cgroup")) {
		switch fields := strings.SplitN(strings.TrimSpace(line), ":", 3); {
		case fields[1] == "memory":
			parent, limit = "/sys/fs/cgroup/memory"+fields[2], "memory.limit_in_bytes"
		case fields[1] == "" && parent == "": // version 2, where a group with processes has no children with limits
			parent, limit = "/sys/fs/cgroup"+filepath.Dir(fields[2]), "memory.max"
		}
	}
	group, err := os.MkdirTemp(parent, "sluice-stress")
	if err != nil {
		b.Fatalf("make a control group: %v; this needs root, or a group that is delegated to the user", err)
	}
	b.Cleanup(func() { testenv.Must(b, os.Remove(group)) })
	testenv.Must(b, os.WriteFile(filepath.Join(group, limit), fmt.Append(nil, bytes), 0o600))
	return []string{"/bin/sh", "-c", `echo $$ >"$0" && exec "$@"`, filepath.Join(group, "cgroup.procs")}
}
