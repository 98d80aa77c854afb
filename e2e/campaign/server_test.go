package campaign

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"example.com/sluice/internal/testenv"
)

// server is a node of PostgreSQL, Kafka or Cassandra of the test's own, which can crash and start again with its data.
type server struct {
	name, address, folder string
	log                   *os.File
	command               *exec.Cmd
	// crash ends it with no chance to save anything.
	crash syscall.Signal
	ready func() error
	// peerLinks are the connections whose loss cuts it off from the rest of its cluster.
	peerLinks []*testenv.Proxy
}

// cluster is the nodes of one server.
type cluster []*server

func (c cluster) addresses() (all []string) {
	for _, s := range c {
		all = append(all, s.address)
	}
	return all
}

func (c cluster) ready() error {
	for _, s := range c {
		if err := s.ready(); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	return nil
}

// restart crashes all the nodes, and starts them again.
func (c cluster) restart(whileDown func() error) error {
	if len(c) == 0 {
		return whileDown()
	}
	return c[0].restart(func() error { return c[1:].restart(whileDown) })
}

// Ports lie below those that the kernel gives to clients, one of which could take the port of a server that is down.
const lowestPort, portRange = 20000, 12000

var firstPort, portsTried = rand.Int64N(portRange), atomic.Int64{}

func steadyAddress() string {
	for {
		address := fmt.Sprint("127.0.0.1:", lowestPort+(firstPort+portsTried.Add(1))%portRange)
		if free, err := net.Listen("tcp", address); err == nil {
			free.Close()
			return address
		}
	}
}

func steadyPort() string { return strings.TrimPrefix(steadyAddress(), "127.0.0.1:") }

// launch does not wait for the server. Its folder gets the given files, and its script the variables.
func launch(t testing.TB, kind, name, address string, files map[string]string, variables ...string) *server {
	s := &server{name: name, address: address, log: newLog(t, name), crash: syscall.SIGKILL}
	s.folder = filepath.Join(t.TempDir(), testenv.Name(t, kind))
	must(t, os.Mkdir(s.folder, 0o700))
	for file, text := range files {
		must(t, os.WriteFile(filepath.Join(s.folder, file), []byte(text), 0o600))
	}
	command := exec.Command(testenv.Script(t, "servers"), "run", kind)
	command.Env = slices.Concat(os.Environ(), variables, []string{"SLUICE_TEST_FOLDER=" + s.folder})
	must(t, s.run(command, nil))
	t.Cleanup(func() {
		s.stop()
		if data, err := os.Readlink(filepath.Join(s.folder, "data")); err == nil { // PostgreSQL's, under root
			os.RemoveAll(data)
		}
	})
	return s
}

func (s *server) run(command *exec.Cmd, user *syscall.Credential) error {
	command.Stdout, command.Stderr, command.SysProcAttr = s.log, s.log, &syscall.SysProcAttr{Pdeathsig: s.crash, Credential: user, Setsid: true}
	s.command = command
	return command.Start()
}

func (s *server) stop() {
	_ = s.command.Process.Signal(s.crash) // it may have ended
	_ = s.command.Wait()                  // which reports the signal
}

// restart crashes the server, and runs the command line that scripts/servers ended with, since the script itself
// would start it empty. It does not wait for the server.
func (s *server) restart(whileDown func() error) error {
	proc := fmt.Sprint("/proc/", s.command.Process.Pid)
	line, lineErr := os.ReadFile(proc + "/cmdline")
	program, programErr := os.Readlink(proc + "/exe")
	dir, dirErr := os.Readlink(proc + "/cwd")
	info, err := os.Stat(proc)
	if err := errors.Join(lineErr, programErr, dirErr, err); err != nil {
		return fmt.Errorf("%s has ended by itself: %w", s.name, err)
	}
	var user *syscall.Credential
	if owner := info.Sys().(*syscall.Stat_t); int(owner.Uid) != os.Geteuid() {
		user = &syscall.Credential{Uid: owner.Uid, Gid: owner.Gid}
	}
	s.stop()
	err = whileDown()
	again := exec.Command(program, strings.Split(strings.TrimRight(string(line), "\x00"), "\x00")[1:]...)
	again.Dir = dir
	return errors.Join(err, s.run(again, user))
}

func postgresURL(address string) string {
	return "postgres://postgres@" + address + "/postgres?sslmode=disable"
}

func launchPostgres(t testing.TB) *server {
	testenv.Postgres(t) // whose programs it uses
	port := steadyPort()
	s := launch(t, "postgres", "postgres", "127.0.0.1:"+port, nil, "SLUICE_TEST_POSTGRES_PORT="+port)
	s.crash = syscall.SIGQUIT // which also ends its children
	s.ready = func() error {
		conn, err := pgx.Connect(t.Context(), postgresURL(s.address))
		if err != nil {
			return err
		}
		return conn.Close(t.Context())
	}
	// The script changes its user, which frees it from ending with this process. A restart binds it again.
	must(t, persist(t.Context(), s.ready))
	must(t, s.restart(func() error { return nil }))
	return s
}
