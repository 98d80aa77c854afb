// Package campaign runs a whole installation under traffic and faults, and checks Sluice's guarantees against
// its own record of what was acknowledged. docs/faults.md describes it.
package campaign

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"example.com/sluice/internal/drain"
	"example.com/sluice/internal/sluicetest"
	"example.com/sluice/internal/testenv"
)

var (
	seed       = flag.Uint64("campaign.seed", 1, "seeds the traffic and the faults")
	faultCount = flag.Int("campaign.faults", 0, "how many faults to inject; 0 is one of each kind")
	onlyKind   = flag.String("campaign.only", "", "the one kind of fault to inject")
	soakLength = flag.Duration("campaign.soak", 30*time.Minute, "how long BenchmarkSoak runs")
)

// patience bounds every wait. After a long outage a unit waits 30 s to try again, and a busy machine starts Java slowly.
const patience = 5 * time.Minute

// TestMain runs the tests in a mount namespace of their own, so that no disk that they mount outlives them.
func TestMain(m *testing.M) {
	const inside, capSysAdmin = "SLUICE_CAMPAIGN_NAMESPACE", 21
	if os.Getenv(inside) != "" {
		sluicetest.Main(m)
		return
	}
	again := exec.Command("/proc/self/exe", os.Args[1:]...)
	again.Env, again.Stdout, again.Stderr = append(os.Environ(), inside+"=1"), os.Stdout, os.Stderr
	again.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL}
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		// The user keeps their id, since PostgreSQL refuses to run as root.
		again.SysProcAttr.Cloneflags, again.SysProcAttr.AmbientCaps = syscall.CLONE_NEWUSER, []uintptr{capSysAdmin}
		again.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		again.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
	}
	if err := again.Run(); err != nil {
		if again.ProcessState == nil {
			fmt.Fprintf(os.Stderr, "make a mount namespace: %v; the campaign needs root or user namespaces\n", err)
		}
		os.Exit(1)
	}
}

var must = testenv.Must

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool { return drain.Sleep(ctx, d) == nil }

// persist repeats try until it succeeds, or ctx or patience ends. Unlike testenv.Eventually, it suits any goroutine.
func persist(ctx context.Context, try func() error) error {
	for deadline := time.Now().Add(patience); ; {
		if err := try(); err == nil || time.Now().After(deadline) || !sleep(ctx, 200*time.Millisecond) {
			return err
		}
	}
}
