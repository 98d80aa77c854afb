// Package postgres is the source for PostgreSQL, read by logical replication with pgoutput.
//
// It keeps one replication slot and two publications. A table whose rows the log cannot tell apart is in the
// one that publishes no updates or deletes, because PostgreSQL would otherwise refuse those statements.
// An administrator's publication may take the place of both.
//
// Snapshots and the stream both receive values as text, under the same settings, and share one parser.
// So a value is the same whichever way it comes.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"example.com/sluice/services/capture"
)

// Config locates a database.
type Config struct {
	// URL is a postgres:// URL. No error repeats its password.
	URL string
	// AsString lists, as TABLE.COLUMN, the columns to capture as PostgreSQL prints them, whatever their types.
	AsString []string
	// Publication, unless empty, names an administrator's publication to read in place of capture's own.
	Publication string
}

const (
	oldestVersion = 14_0000
	// connectPatience bounds a connection's set-up, unless the URL does, and patience a call that reads no rows.
	connectPatience = 10 * time.Second
	patience        = time.Minute
	// closePatience bounds a goodbye.
	closePatience = 2 * time.Second
)

type source struct {
	config   *pgx.ConnConfig
	asString []string
	server   server
	// given is Config.Publication. With one, Watch sets demands, by the tables' OIDs.
	given   string
	demands atomic.Pointer[map[uint32]demand]

	// mu guards conn and latest, which the stream uses too.
	mu     sync.Mutex
	conn   *pgx.Conn
	latest *catalog
	// described is the catalog behind the last Describe.
	described *catalog

	// name is the slot's, and the stem of the publications'. Attach, Examine and Remove set it; only Attach sets replication.
	name        string
	replication *replication

	pending pending
	// settled holds the memberships whose tables' earlier writers have been added to pending.
	settled map[uint32]bool
	scan    *scan
}

// server is what is read once.
type server struct {
	Database, User, WALLevel string
	Version                  int
	Standby, Counts          bool
	MoneyScale               int
	// Unchecked says that the database stores any bytes as text.
	Unchecked bool
	Provider  provider
}

const serverQuery = `SELECT current_database(), current_user, current_setting('wal_level'), current_setting('server_version_num')::int,
	pg_is_in_recovery(), current_setting('track_counts')::bool, scale(0::money::numeric),
	current_setting('server_encoding') = 'SQL_ASCII', ` + providerOf

// Opener returns the way to a database.
func Opener(config Config) capture.Opener {
	return func(ctx context.Context) (capture.Source, error) {
		parsed, err := parseURL(config.URL)
		if err != nil {
			return nil, err
		}
		if ownName.MatchString(config.Publication) {
			return nil, fmt.Errorf("publication %s is named like one of Sluice's own, which it alters and drops; "+
				"give it a name that does not begin with sluice_", config.Publication)
		}
		s := &source{config: parsed, asString: config.AsString, given: config.Publication, settled: map[uint32]bool{}}
		if s.conn, err = s.connect(ctx); err != nil {
			return nil, err
		}
		if s.server, err = queryOne[server](ctx, s.conn, serverQuery); err == nil && s.server.Version < oldestVersion {
			err = fmt.Errorf("PostgreSQL %d is too old; upgrade to %d or later", s.server.Version/1_0000, oldestVersion/1_0000)
		}
		if err == nil {
			err = s.stayOnServer(ctx)
		}
		if err != nil {
			s.Close()
			return nil, err
		}
		return s, nil
	}
}

// parseURL gives no detail of a fault, since it could be part of the password.
func parseURL(url string) (*pgx.ConnConfig, error) {
	_, rest, _ := strings.Cut(url, "://")
	rest, _, _ = strings.Cut(rest, "?")
	config, err := pgx.ParseConfig(url)
	if at := strings.LastIndex(rest, "@"); err != nil || at >= 0 && strings.ContainsAny(rest[:at], "@/") {
		return nil, errors.New("the URL is not valid; write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE?OPTIONS, with any " +
			"@ / ? # or % in a part percent-encoded, and check the options and the files that they name")
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectPatience)
	applySettings(&config.Config)
	seekPrimary(&config.Config)
	return config, nil
}

func (s *source) connect(ctx context.Context) (*pgx.Conn, error) {
	conn, err := pgx.ConnectConfig(ctx, s.config)
	if err != nil {
		return nil, fmt.Errorf("%w; check the source's url, and that PostgreSQL is running", err)
	}
	return conn, nil
}

// control takes the main connection for a short call, until done is called.
func (s *source) control(ctx context.Context) (_ context.Context, done func()) {
	s.mu.Lock()
	ctx, cancel := context.WithTimeout(ctx, patience)
	return ctx, func() {
		cancel()
		s.mu.Unlock()
	}
}

// Conceal leaves errors as they are, since none shows a value.
func (*source) Conceal(func(capture.TableName, string) bool) bool { return true }

func (s *source) Close() {
	s.endScan()
	s.detach()
	hangUp(s.conn.PgConn())
}

func hangUp(conn *pgconn.PgConn) {
	ctx, cancel := context.WithTimeout(context.Background(), closePatience)
	defer cancel()
	conn.Close(ctx)
}
