package campaign

import (
	"bytes"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"example.com/sluice/internal/sluicetest"
	"example.com/sluice/internal/testenv"
)

var silent = log.New(io.Discard, "", 0)

// newLog returns a file that `go test -artifacts` keeps, and whose end is shown if the test fails.
func newLog(t testing.TB, name string) *os.File {
	file, err := os.OpenFile(filepath.Join(t.ArtifactDir(), name+".log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	must(t, err)
	t.Cleanup(func() {
		if text, err := os.ReadFile(file.Name()); err == nil && t.Failed() {
			t.Logf("the log of %s ends with:\n%s", name, text[max(len(text)-2000, 0):])
		}
		file.Close()
	})
	return file
}

// process is `sluice up` for some roles, in a folder of its own. If it gives up with an error, as it may when it
// starts without Kafka or a disk, it is started again as a service manager would. Any other end fails the test.
type process struct {
	t         testing.TB
	name, url string
	roles     []string
	project   *sluicetest.Project
	log       *os.File
	// links are its own ways to each server's nodes, by the server's name.
	links map[string][]*testenv.Proxy
	// exits counts the times that it gave up.
	exits atomic.Int64

	mu sync.Mutex
	// command is nil while the process is meant to be down.
	command *exec.Cmd
	watcher sync.WaitGroup
}

func (p *process) start() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.spawn()
}

func (p *process) spawn() {
	command := p.project.Command("up", "--only", strings.Join(p.roles, ","))
	command.Stderr, command.SysProcAttr = p.log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := command.Start(); err != nil {
		p.t.Errorf("start %s: %v", p.name, err)
		return
	}
	p.command = command
	p.watcher.Go(func() {
		err := command.Wait()
		if command.ProcessState.ExitCode() == 1 {
			time.Sleep(500 * time.Millisecond)
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.command != command {
			return
		}
		if p.exits.Add(1); command.ProcessState.ExitCode() != 1 {
			p.t.Errorf("%s crashed: %v", p.name, err)
		}
		p.spawn()
	})
}

func (p *process) signal(signal syscall.Signal) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.command != nil {
		_ = p.command.Process.Signal(signal) // it may have given up just now
	}
}

// kill sends SIGKILL and waits. The process stays down until start.
func (p *process) kill() {
	p.mu.Lock()
	if p.command != nil {
		_ = p.command.Process.Kill() // it may have given up just now
	}
	p.command = nil
	p.mu.Unlock()
	p.watcher.Wait()
}

// logged counts a text in the log.
func (p *process) logged(text string) int {
	all, err := os.ReadFile(p.log.Name())
	if err != nil {
		p.t.Error(err)
	}
	return bytes.Count(all, []byte(text))
}

func (p *process) dataFolder() string { return filepath.Join(p.project.Dir, ".sluice") }
