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

	duckdb "github.com/duckdb/duckdb-go-bindings"
)

// Options are the settings of a database. The zero value gives DuckDB's defaults.
type Options struct {
	// MemoryLimit is in bytes. Past it, a query spills to TempDir.
	MemoryLimit int64
	// TempDir is by default the database's path with ".tmp" added. A database in memory spills only if it is set.
	TempDir  string
	Threads  int
	ReadOnly bool
	// ReachFiles lets SQL read and write other files. It is for a database that runs no user's SQL.
	ReachFiles bool
	// Settings holds further DuckDB settings, such as checkpoint_threshold.
	Settings map[string]string
}

// DB is an open database. It is safe for concurrent use.
type DB struct{ handle duckdb.Database }

// Open opens or creates the database file at path, or with an empty path, a database in memory.
// By default SQL can reach no other file, though it may ATTACH ':memory:'. A process must not open one file twice.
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
		return nil, fmt.Errorf("open DuckDB: %w", &Error{Message: message})
	}
	if err := db.registerFunctions(); err != nil {
		db.Close()
		return nil, err
	}
	return &db, nil
}

type setting struct{ name, value string }

func (o Options) settings(path string) []setting {
	settings := []setting{
		{"autoinstall_known_extensions", "false"},
		{"autoload_known_extensions", "false"},
		{"default_null_order", "nulls_first_on_asc_last_on_desc"},
		{"max_expression_depth", "10000"},
	}
	if o.MemoryLimit > 0 {
		settings = append(settings, setting{"memory_limit", strconv.FormatInt(o.MemoryLimit, 10) + "B"})
	}
	if o.TempDir != "" || path == "" {
		settings = append(settings, setting{"temp_directory", o.TempDir})
	}
	if o.Threads > 0 {
		settings = append(settings, setting{"threads", strconv.Itoa(o.Threads)})
	}
	if o.ReadOnly {
		settings = append(settings, setting{"access_mode", "read_only"})
	}
	for name, value := range o.Settings {
		settings = append(settings, setting{name, value})
	}
	// Last, because it forbids setting directories.
	return append(settings, setting{"enable_external_access", strconv.FormatBool(o.ReachFiles)})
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
