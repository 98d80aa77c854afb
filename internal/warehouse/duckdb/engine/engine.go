// Package engine runs SQL on DuckDB, set up as the SQL from render.DuckDB needs it, and moves
// values in and out exactly. It uses DuckDB's C API, because the database/sql driver holds a whole
// result in memory and boxes every value.
//
// Tables must have the column types that render.DuckDBType gives.
package engine

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	duckdb "github.com/duckdb/duckdb-go-bindings"
)

// Options are the settings of a database. A zero among its numbers is DuckDB's default.
type Options struct {
	// MemoryLimit is in bytes. Past it, a query spills to the database's path with ".tmp" added,
	// or fails if the database is in memory.
	MemoryLimit int64
	Threads     int
	// ReachFiles lets SQL read and write other files. It is for a database that runs no user's SQL.
	ReachFiles bool
}

// DB is an open database. It is safe for concurrent use.
type DB struct{ handle duckdb.Database }

// Open opens or creates the database file at path, or with an empty path, a database in memory.
// By default SQL can reach no other file and add no extension, though it may ATTACH ':memory:'. It can
// change no setting but the profiler's. A process must not open one file twice.
//
// DuckDB takes no mode for the file, its write-ahead log or what it spills: only the umask makes them private.
func Open(path string, options Options) (*DB, error) {
	var config duckdb.Config
	if duckdb.CreateConfig(&config) == duckdb.StateError {
		return nil, errors.New("open DuckDB: out of memory")
	}
	defer duckdb.DestroyConfig(&config)
	for _, s := range options.settings(path) {
		if duckdb.SetConfig(config, s.name, s.value) == duckdb.StateError {
			return nil, fmt.Errorf("open DuckDB: %q is no valid value for %s", s.value, s.name)
		}
	}
	var db DB
	var message string
	if duckdb.OpenExt(path, &db.handle, config, &message) == duckdb.StateError {
		return nil, fmt.Errorf("open DuckDB: %w", &Error{Message: strings.TrimPrefix(message, "IO Error: "), Detail: message})
	}
	if err := db.registerFunctions(); err != nil {
		db.Close()
		return nil, err
	}
	return &db, nil
}

// unsoundOptimizers can change what a query gives.
var unsoundOptimizers = []string{
	// With these, ORDER BY ... LIMIT can miss rows while another connection writes and checkpoints.
	"late_materialization", "row_group_pruner",
	// It gives wrong answers to subqueries that are tied to the outer row by <> or IS DISTINCT FROM.
	"deliminator",
	// It drops an outer join whose partners it takes for unique, though an UNNEST has repeated them.
	"join_elimination",
	// Under a join it lifts a WHERE above its own select list, which then fails on rows that the WHERE leaves out.
	"filter_pullup",
}

type setting struct{ name, value string }

func (o Options) settings(path string) []setting {
	settings := []setting{
		{"autoinstall_known_extensions", "false"},
		{"autoload_known_extensions", "false"},
		{"allow_community_extensions", "false"},
		{"default_null_order", "nulls_first_on_asc_last_on_desc"},
		{"max_expression_depth", "10000"},
		// A join with up to so many keys skips the parts of a table that have none of them.
		{"dynamic_or_filter_threshold", "1000"},
		{"allowed_configs", "['enable_profiling', 'custom_profiling_settings']"},
		{"disabled_optimizers", strings.Join(unsoundOptimizers, ",")},
	}
	if o.MemoryLimit > 0 {
		settings = append(settings, setting{"memory_limit", strconv.FormatInt(o.MemoryLimit, 10) + "B"})
	}
	if path == "" {
		settings = append(settings, setting{"temp_directory", ""})
	}
	if o.Threads > 0 {
		settings = append(settings, setting{"threads", strconv.Itoa(o.Threads)})
	}
	// Last, because the first forbids setting directories, and the second everything.
	return append(settings, setting{"enable_external_access", strconv.FormatBool(o.ReachFiles)}, setting{"lock_configuration", "true"})
}

// Close releases the database. Close its connections first.
func (db *DB) Close() { duckdb.Close(&db.handle) }

// Connect opens a connection, which takes some microseconds.
func (db *DB) Connect() (*Conn, error) {
	var c Conn
	if duckdb.Connect(db.handle, &c.handle) == duckdb.StateError {
		return nil, errors.New("connect to DuckDB: the database is closed")
	}
	return &c, nil
}
