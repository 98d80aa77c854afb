// Package backend chooses a project's back ends, and opens each when something first needs it.
package backend

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"example.com/sluice/cmd/sluice/internal/folder"
	"example.com/sluice/internal/avro"
	"example.com/sluice/internal/kafka"
	"example.com/sluice/internal/kafka/embedded"
	"example.com/sluice/internal/lazy"
	"example.com/sluice/internal/memory"
	"example.com/sluice/internal/project"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/sql/analyze"
	"example.com/sluice/internal/store"
	"example.com/sluice/internal/store/cql"
	"example.com/sluice/internal/store/sqlite"
	"example.com/sluice/internal/warehouse"
	"example.com/sluice/internal/warehouse/bigquery"
	"example.com/sluice/internal/warehouse/duckdb"
	"example.com/sluice/internal/warehouse/meter"
	"example.com/sluice/services/capture"
	"example.com/sluice/services/load"
	"example.com/sluice/services/registry"
)

// WarehouseFile is the embedded warehouse, in the data folder.
const WarehouseFile = "warehouse.duckdb"

// Analyzer returns the process's analyzer, which is made on first use.
func Analyzer() (sql.Analyzer, error) { return analyze.New() }

// ScratchWarehouse opens an empty warehouse in memory.
func ScratchWarehouse(ctx context.Context) (warehouse.Warehouse, error) {
	return duckdb.Open(ctx, duckdb.Config{})
}

// Set is a process's back ends. They stay as the project was when the process began.
type Set struct {
	Config project.Config
	// Dir is the project's folder.
	Dir    string
	Data   folder.Data
	Logger *slog.Logger
	// Sources, by name, stand in for the databases that sluice.yaml points to.
	Sources map[string]capture.Opener
	// Topics gives the project's topics as they are now.
	Topics func() []project.Topic

	// Memory is the process's budget.
	Memory memory.Budget

	Kafka     *lazy.Value[*kafka.Cluster]
	Registry  *lazy.Value[avro.Registry]
	Warehouse *lazy.Value[warehouse.Warehouse]
	Store     *lazy.Value[store.Features]

	// duckDB is set once Warehouse has opened, if that is embedded.
	duckDB *duckdb.Warehouse

	mu      sync.Mutex
	closers []func() error
}

// New opens nothing yet.
func New(config project.Config, dir string, data folder.Data, log *slog.Logger) *Set {
	b := &Set{Config: config, Dir: dir, Data: data, Logger: log}
	b.Memory = memory.Divide(memory.Settings{
		Total: config.Memory, Warehouse: config.Warehouse.DuckDB.MemoryLimit, Embedded: !config.OnBigQuery(),
	})
	b.Kafka = lazy.New(b.openKafka)
	b.Registry = lazy.New(b.openRegistry)
	b.Warehouse = lazy.New(b.openWarehouse)
	b.Store = lazy.New(b.openStore)
	return b
}

// AtClose adds something for Close to close.
func (b *Set) AtClose(closer func()) {
	b.atClose(func() error {
		closer()
		return nil
	})
}

func (b *Set) atClose(closer func() error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closers = append(b.closers, closer)
}

// Close closes what was opened, last first.
func (b *Set) Close() (err error) {
	for _, closer := range slices.Backward(b.closers) {
		err = errors.Join(err, closer())
	}
	return err
}

func (b *Set) openKafka(context.Context) (*kafka.Cluster, error) {
	config := b.kafkaConfig()
	if b.Config.HasBroker() {
		broker, err := embedded.Start(embedded.Config{
			Dir: b.Data.Path("kafka"), Listen: b.Config.Kafka.Listen, Access: b.brokerAccess(), Logger: b.Logger,
		})
		if err != nil {
			return nil, err
		}
		b.atClose(broker.Close)
		config.Brokers, config.SASL = []string{broker.Addr()}, broker.Login()
	}
	cluster, err := kafka.Connect(config)
	if err == nil {
		b.AtClose(cluster.Close)
	}
	return cluster, err
}

// ReachKafka opens Kafka, and sees that it answers.
func (b *Set) ReachKafka(ctx context.Context) error {
	cluster, err := b.Kafka.Get(ctx)
	if err != nil {
		return err
	}
	return cluster.Reach(ctx)
}

func (b *Set) openRegistry(ctx context.Context) (avro.Registry, error) {
	if address := b.Config.RegistryURL.Reveal(); address != "" {
		return registry.NewRemote(address, b.Config.Security.AllowInsecure)
	}
	cluster, err := b.Kafka.Get(ctx)
	if err != nil {
		return nil, err
	}
	own, err := registry.Open(ctx, registry.Config{Kafka: cluster})
	if err == nil {
		b.AtClose(own.Close)
	}
	return own, err
}

func (b *Set) openWarehouse(ctx context.Context) (w warehouse.Warehouse, err error) {
	if b.Config.OnBigQuery() {
		w, err = bigquery.Open(ctx, b.bigQueryConfig())
	} else {
		b.duckDB, err = duckdb.Open(ctx, duckdb.Config{
			Path: b.Data.Path(WarehouseFile), MemoryLimit: b.Memory.Warehouse, MemoryMargin: b.Memory.Margin,
			VectorBytes:  b.Memory.Vector,
			QueryTimeout: b.Config.Warehouse.DuckDB.QueryTimeout,
		})
		w = b.duckDB
	}
	if err != nil {
		return nil, err
	}
	b.atClose(w.Close)
	return meter.Wrap(w), nil
}

func (b *Set) openStore(ctx context.Context) (store.Features, error) {
	if len(b.Config.Store.Hosts) > 0 {
		return b.OpenCQL(ctx, b.Config.Store)
	}
	s, err := sqlite.Open(ctx, b.Data.Path("store.db"))
	if err == nil {
		b.atClose(s.Close)
	}
	return s, err
}

// OpenCQL opens a store that lasts until Close.
func (b *Set) OpenCQL(ctx context.Context, config project.Store) (store.Features, error) {
	s, err := cql.Open(ctx, b.cqlConfig(config))
	if err == nil {
		b.atClose(s.Close)
	}
	return s, err
}

// Catalog returns the warehouse's as it is now.
func (b *Set) Catalog(ctx context.Context) (*warehouse.Catalog, error) {
	w, err := b.Warehouse.Get(ctx)
	if err != nil {
		return nil, err
	}
	return w.Catalog(ctx, 0)
}

// Streams opens Kafka and its registry.
func (b *Set) Streams(ctx context.Context) (*kafka.Cluster, avro.Registry, error) {
	cluster, err := b.Kafka.Get(ctx)
	if err != nil {
		return nil, nil, err
	}
	schemas, err := b.Registry.Get(ctx)
	return cluster, schemas, err
}

// SQL opens the warehouse and the analyzer.
func (b *Set) SQL(ctx context.Context) (warehouse.Warehouse, sql.Analyzer, error) {
	w, err := b.Warehouse.Get(ctx)
	if err != nil {
		return nil, nil, err
	}
	analyzer, err := Analyzer()
	return w, analyzer, err
}

// LoadConfig opens all that a loader or an export uses.
func (b *Set) LoadConfig(ctx context.Context) (config load.Config, err error) {
	config = load.Config{Logger: b.Logger, CommitInterval: b.Pace().Commit, IdleInterval: b.Pace().Idle}
	if b.Config.OnBigQuery() {
		config.NearestJSON = bigquery.NearestJSON
	}
	if config.Kafka, config.Registry, err = b.Streams(ctx); err != nil {
		return config, err
	}
	config.Warehouse, config.Analyzer, err = b.SQL(ctx)
	return config, err
}

// Pace is how often services turn to the warehouse. A zero interval leaves it to the service.
type Pace struct {
	Commit, Idle, Lag, Trim time.Duration
	// Look is how often `up` looks for edited files, changed tables and orders.
	Look time.Duration
}

// Pace is slow on BigQuery, which bills at least 10 MB for each table in each statement, and limits the rate of other calls.
func (b *Set) Pace() Pace {
	interval := b.Config.Warehouse.CommitInterval
	if !b.Config.OnBigQuery() {
		return Pace{Commit: interval, Look: 250 * time.Millisecond}
	}
	interval = cmp.Or(interval, time.Minute)
	return Pace{Commit: interval, Idle: interval, Lag: interval, Trim: time.Hour, Look: 2 * time.Second}
}

// MaxTables is how many tables one commit may write, or 0 for any number.
func (b *Set) MaxTables() int {
	if b.Config.OnBigQuery() {
		return bigquery.MaxTablesPerCommit
	}
	return 0
}
