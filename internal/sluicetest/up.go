package sluicetest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"example.com/sluice/internal/testenv"
)

// Process is a running `sluice up`, which logs to the test's output and is killed when the test ends.
type Process struct {
	project *Project
	command *exec.Cmd
	ended   chan struct{}
	err     error
	log     string // a file
}

// Start starts `sluice up` and does not wait for it.
func (p *Project) Start(args ...string) *Process {
	p.t.Helper()
	up := &Process{project: p, command: p.Command(append([]string{"up"}, args...)...), ended: make(chan struct{})}
	log, err := os.CreateTemp(p.t.TempDir(), "log")
	p.must(err)
	up.log, up.command.Stderr = log.Name(), io.MultiWriter(p.t.Output(), log)
	p.must(up.command.Start())
	go func() {
		up.err = errors.Join(up.command.Wait(), log.Close())
		close(up.ended)
	}()
	p.t.Cleanup(up.Kill)
	return up
}

// Up starts `sluice up` and waits until it serves.
func (p *Project) Up(args ...string) *Process {
	p.t.Helper()
	up := p.Start(args...)
	up.URL()
	return up
}

// URL waits until the process serves, and returns where.
func (up *Process) URL() string {
	p := up.project
	p.t.Helper()
	var server struct {
		URL string
		PID int
	}
	testenv.Eventually(p.t, func() error {
		up.MustBeRunning()
		text, err := os.ReadFile(filepath.Join(p.Dir, ".sluice", "server.json"))
		if err == nil {
			err = json.Unmarshal(text, &server)
		}
		if err == nil && server.PID != up.PID() {
			err = fmt.Errorf("process %d still holds the folder", server.PID)
		}
		return err
	})
	return server.URL
}

// Metric returns the value of one series at /metrics, or 0 if it is missing.
func (up *Process) Metric(series string) (value float64) {
	p := up.project
	p.t.Helper()
	response, err := http.Get(up.URL() + "/metrics")
	p.must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	p.must(err)
	if _, rest, found := strings.Cut(string(text), "\n"+series+" "); found {
		_, err = fmt.Sscan(rest, &value)
		p.must(err)
	}
	return value
}

// Log returns what the process has logged so far.
func (up *Process) Log() string { return string(testenv.Value(os.ReadFile(up.log))) }

// PID returns the process's id.
func (up *Process) PID() int { return up.command.Process.Pid }

// MustBeRunning fails the test if the process has ended.
func (up *Process) MustBeRunning() {
	select {
	case <-up.ended:
		up.project.t.Fatalf("sluice up ended by itself: %v", up.err)
	default:
	}
}

// Kill sends SIGKILL and waits.
func (up *Process) Kill() {
	_ = up.command.Process.Kill() // it may have ended
	<-up.ended
}

// Interrupt sends Ctrl-C, and fails the test unless the process then exits with 0.
func (up *Process) Interrupt() {
	up.project.t.Helper()
	up.project.must(up.command.Process.Signal(os.Interrupt))
	<-up.ended
	up.project.must(up.err)
}
