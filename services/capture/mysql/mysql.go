// Package mysql is the source for MySQL and MariaDB, read from the binary log as a replica reads it.
//
// It creates nothing in the server. Rows are decoded by the description that the log itself gives before them, so no
// history of schemas is kept. Statements in the log are parsed only to learn whether they changed rows.
//
// go-mysql connects, authenticates and runs the small queries. Rows are read here, straight from the socket's buffer,
// because the library boxes each value and cannot hold back when its reader is slow.
package mysql

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"example.com/sluice/services/capture"
)

// Config locates a database.
type Config struct {
	// URL is a mysql:// or mariadb:// URL. No error repeats its password.
	URL string
	// AsString lists, as TABLE.COLUMN, the columns to capture as text, whatever their types.
	AsString []string
}

const (
	// connectPatience bounds a connection's set-up, and patience a call that reads no rows.
	connectPatience = 10 * time.Second
	patience        = time.Minute
)

type source struct {
	address  address
	asString []string
	// hidden is nil unless some columns are.
	hidden func(capture.TableName, string) bool
	server server

	// mu guards conn and charsets, which the stream uses too.
	mu       sync.Mutex
	conn     *conn
	charsets charsets

	// described has the tables of the last Describe, and watched those of the last Watch.
	described map[string]*relation
	watched   atomic.Pointer[map[string]*watch]
	notes     notes
	// noted and ancestry are those of the last Describe, and relink tells the stream that its graph may be out of date.
	noted    map[string]int
	ancestry ancestry
	relink   atomic.Bool

	// stream and shift are set by Attach. See [place] for shift.
	stream *stream
	shift  uint64
	// head is the last answer of Head, and streamed has the transactions that the stream has begun to send.
	head     uint64
	streamed progress

	chunks chunker
}

// server is what is read once.
type server struct {
	mariaDB bool
	hosting hosting
	// identity tells this server from its replicas.
	identity string
	// account is the user, as GRANT names it.
	account string
	// foldsNames says that the names of databases and tables ignore letter case.
	foldsNames bool
	// logsCascades says that the log has the changes that foreign keys make.
	logsCascades bool
	// ordersCommits says that MySQL's transactions become visible in the order of the log.
	ordersCommits bool
}

// Opener returns the way to a database.
func Opener(config Config) capture.Opener {
	return func(ctx context.Context) (capture.Source, error) {
		address, err := parseURL(config.URL)
		if err != nil {
			return nil, err
		}
		s := &source{address: address, asString: config.AsString}
		s.chunks.source = s
		s.watched.Store(&map[string]*watch{})
		if s.conn, err = address.connect(ctx); err != nil {
			return nil, err
		}
		if err := s.control(ctx, s.learnServer); err != nil {
			s.Close()
			return nil, err
		}
		return s, nil
	}
}

func (s *source) learnServer(c *conn) error {
	settings, err := c.settings("lower_case_table_names", "innodb_native_foreign_keys", "binlog_order_commits")
	if err != nil {
		return err
	}
	user, err := c.value("SELECT CURRENT_USER()")
	if err != nil {
		return err
	}
	at := max(strings.LastIndex(user, "@"), 0)
	s.server = server{
		mariaDB: c.mariaDB, identity: c.identity, account: quote(user[:at]) + "@" + quote(strings.TrimPrefix(user[at:], "@")),
		foldsNames: settings["lower_case_table_names"] != "0", logsCascades: settings["innodb_native_foreign_keys"] == "OFF",
		ordersCommits: settings["binlog_order_commits"] == "ON",
	}
	s.server.hosting, err = readHosting(c)
	return err
}

// connect opens a further connection, which must reach the server that the first did.
func (s *source) connect(ctx context.Context) (*conn, error) {
	c, err := s.address.connect(ctx)
	if err == nil && c.identity != s.server.identity {
		c.close()
		return nil, errors.New("the source's url now leads to another server; it must lead to one at a time")
	}
	return c, err
}

// control lends the main connection for a short call.
func (s *source) control(ctx context.Context, call func(*conn) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("the server gave no answer within %v", patience))
	defer cancel()
	return s.conn.during(ctx, func() error { return call(s.conn) })
}

// fold returns the form in which names of databases and tables compare.
func (s server) fold(name string) string {
	if s.foldsNames {
		return strings.ToLower(name)
	}
	return name
}

// Release does nothing: the server discards its log by age, whoever still needs it.
func (s *source) Release(capture.Boundary) {}

func (s *source) Close() {
	s.chunks.Close()
	s.detach()
	s.conn.close()
}
