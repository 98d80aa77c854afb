// Package sluicetest drives the sluice binary as a user would, for end-to-end tests and benchmarks.
package sluicetest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"example.com/sluice/internal/testenv"
	"example.com/sluice/internal/warehouse/bigquery/bigquerytest"
)

// Binary is the path of the program, which Build and New make.
var Binary string

// builtVariable names a program that scripts/test has built for all packages.
const builtVariable = "SLUICE_TEST_BINARY"

var build = sync.OnceValue(func() error {
	if os.Getenv(builtVariable) != "" {
		return nil
	}
	if output, err := exec.Command("go", "build", "-ldflags=-w", "-o", Binary, "example.com/sluice/cmd/sluice").CombinedOutput(); err != nil {
		return fmt.Errorf("build sluice: %w\n%s", err, output)
	}
	return nil
})

// Build makes the program, once.
func Build(t testing.TB) {
	t.Helper()
	if err := build(); err != nil {
		t.Fatal(err)
	}
}

// Main runs a package's tests. Call it from TestMain.
func Main(m *testing.M) {
	dir, err := os.MkdirTemp("", "sluice-binary-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	Binary = cmp.Or(os.Getenv(builtVariable), filepath.Join(dir, "sluice"))
	m.Run()
}

// Project is a project's folder. Its methods fail the test on any error that they do not return.
type Project struct {
	t   testing.TB
	Dir string
	// TopicPrefix is the project's topic_prefix.
	TopicPrefix string
	// Env is all the environment that commands get, so they find no ambient credentials or proxies.
	Env []string
	// Launcher, if set, is a command that execs the program, which it is given with its arguments.
	Launcher []string
}

// New copies files, which may be nil, into a new project that listens on any free port.
// Its topics, slots and publications get a prefix of their own.
func New(t testing.TB, files fs.FS) *Project {
	t.Helper()
	p := &Project{t: t, Dir: t.TempDir(), Env: []string{"HOME=" + t.TempDir(), "TMPDIR=" + t.TempDir()}}
	Build(t)
	if files != nil {
		p.must(os.CopyFS(p.Dir, files))
	}
	p.TopicPrefix = testenv.Name(t, "e2e") + "_"
	p.Configure("listen: 127.0.0.1:0\ntopic_prefix: %s", p.TopicPrefix)
	return p
}

func (p *Project) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

// Setenv sets a variable for later commands.
func (p *Project) Setenv(name, value string) { p.Env = append(p.Env, name+"="+value) }

// Write puts a file into the project in one step.
func (p *Project) Write(path, content string) {
	p.t.Helper()
	draft, path := filepath.Join(p.Dir, ".draft"), filepath.Join(p.Dir, path)
	p.must(os.MkdirAll(filepath.Dir(path), 0o700))
	p.must(os.WriteFile(draft, []byte(content), 0o600))
	p.must(os.Rename(draft, path))
}

// Configure appends lines to sluice.yaml.
func (p *Project) Configure(format string, args ...any) {
	p.t.Helper()
	p.Write("sluice.yaml", p.Read("sluice.yaml")+fmt.Sprintf(format, args...)+"\n")
}

// Read returns one of the project's files, or "" if it is missing.
func (p *Project) Read(path string) string {
	p.t.Helper()
	text, err := os.ReadFile(filepath.Join(p.Dir, path))
	if !os.IsNotExist(err) {
		p.must(err)
	}
	return string(text)
}

// Sibling copies a project that has not run yet, for another process of the same installation.
func (p *Project) Sibling() *Project {
	p.t.Helper()
	sibling := *p
	sibling.Dir = p.t.TempDir()
	p.must(os.CopyFS(sibling.Dir, os.DirFS(p.Dir)))
	return &sibling
}

// UseKafka moves the project to the test cluster.
func (p *Project) UseKafka() { p.Configure("kafka: {brokers: [%q]}", testenv.Kafka(p.t)[0]) }

// UseCassandra moves the project's store to a new keyspace of the test server.
func (p *Project) UseCassandra() {
	p.Configure("store: {hosts: [%q], keyspace: %s}", testenv.Cassandra(p.t)[0], testenv.Keyspace(p.t))
}

// UseBigQuery moves the project's warehouse to new datasets of the shared emulator.
func (p *Project) UseBigQuery() *bigquerytest.Proxy { return p.useEmulator(testenv.BigQuery(p.t)) }

// UsePrivateBigQuery moves the project's warehouse to an emulator that no other test uses.
func (p *Project) UsePrivateBigQuery() *bigquerytest.Proxy {
	return p.useEmulator(testenv.PrivateBigQuery(p.t))
}

func (p *Project) useEmulator(emulator testenv.BigQueryEmulator) *bigquerytest.Proxy {
	proxy := bigquerytest.NewProxy(p.t, emulator)
	p.Configure("dataset_prefix: %s\nwarehouse: {commit_interval: 1s, bigquery: {project: %s, location: US, endpoint: %q, storage_endpoint: %q}}",
		proxy.DatasetPrefix, proxy.Project, proxy.Endpoint, proxy.StorageEndpoint)
	return proxy
}

// Command prepares a command in the project's folder.
func (p *Project) Command(args ...string) *exec.Cmd {
	line := slices.Concat(p.Launcher, []string{Binary}, args)
	command := exec.Command(line[0], line[1:]...)
	command.Dir, command.Env = p.Dir, p.Env
	return command
}

// Try runs a command and returns its stdout. An error includes its stderr.
func (p *Project) Try(args ...string) (string, error) {
	var stderr bytes.Buffer
	command := p.Command(args...)
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil {
		err = fmt.Errorf("sluice %s: %w\n%s%s", strings.Join(args, " "), err, stdout, &stderr)
	}
	return string(stdout), err
}

// Run runs a command that must succeed, and returns its stdout.
func (p *Project) Run(args ...string) string {
	p.t.Helper()
	stdout, err := p.Try(args...)
	p.must(err)
	return stdout
}

// Prints fails unless a command, with --format csv, prints exactly these lines after its header.
func (p *Project) Prints(args []string, want ...string) error {
	stdout, err := p.Try(append(slices.Clone(args), "--format=csv")...)
	_, rows, _ := strings.Cut(stdout, "\n")
	if expected := strings.Join(want, "\n"); err == nil && strings.TrimSuffix(rows, "\n") != expected {
		err = fmt.Errorf("sluice %s printed\n%s\nwant\n%s", strings.Join(args, " "), rows, expected)
	}
	return err
}

// Decode runs a command with --format json, and returns its objects.
func Decode[T any](p *Project, args ...string) (objects []T) {
	p.t.Helper()
	p.must(json.Unmarshal([]byte(p.Run(append(args, "--format=json")...)), &objects))
	return objects
}
