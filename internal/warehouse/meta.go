package warehouse

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/sluice/internal/table"
)

// The metadata log's tables. Their rows never change, and they have no versions or feeds.
var (
	RunsTable        = table.Name{Dataset: MetaDataset, Table: "runs"}
	StartsTable      = table.Name{Dataset: MetaDataset, Table: "starts"}
	LineageTable     = table.Name{Dataset: MetaDataset, Table: "lineage"}
	DeadLettersTable = table.Name{Dataset: MetaDataset, Table: "dead_letters"}
)

// RunTables are those that TrimLog trims, by their StartedColumn. The starts come first,
// so that a trim which is cut short leaves no run that seems never to have ended.
var RunTables = []table.Name{StartsTable, RunsTable}

// StartedColumn holds a run's Started, and partitions the RunTables.
const StartedColumn = "started_at"

// LogEntry is rows for one of the MetaTables, in its schema.
type LogEntry struct {
	Table table.Name
	Rows  []table.Row
}

// Run describes one run of a model, as far as that is known before its commit.
type Run struct {
	ID    string
	Model table.Name
	// Mode says how much was computed: "full", "incremental" or "window".
	Mode string
	// Method names the ways in which its stages took in the changes, if it had stages.
	Method string
	// Reason says why the run happened.
	Reason string
	// Definition is the fingerprint of the model that ran.
	Definition string
	// WindowStart and WindowEnd are zero for a model without windows, and Tick for one without a schedule.
	WindowStart, WindowEnd, Tick time.Time
	Started                      time.Time
}

// Outcome is how a run ended.
type Outcome struct {
	Finished time.Time
	// Inputs are the versions in the commit's snapshot of the commit's Inputs.
	Inputs map[table.Name]int64
	// Written is that of the table that the commit wrote last.
	Written
	// Bytes processed, those Billed and SlotMillis are NULL where the back end does not meter them.
	// Billed includes what the run read before its commit, and its attempts that failed.
	Bytes, Billed, SlotMillis table.Value
	// RowsRead counts the rows of tables that its queries scanned. It is NULL where the back end does not tell.
	RowsRead table.Value
	// Err is nil for a success.
	Err error
}

// Start returns the run's entry in meta.starts.
func (r Run) Start() LogEntry { return LogEntry{Table: StartsTable, Rows: []table.Row{r.row()}} }

// End returns the run's entry in meta.runs.
func (r Run) End(o Outcome) LogEntry {
	status, cause := "succeeded", table.Null
	if o.Err != nil {
		status, cause = "failed", table.String(o.Err.Error())
	}
	var inputs []table.Value
	for _, name := range slices.SortedFunc(maps.Keys(o.Inputs), table.Name.Compare) {
		inputs = append(inputs, table.Struct(table.String(name.String()), table.Int64(o.Inputs[name])))
	}
	row := append(r.row(), table.String(status), table.Instant(o.Finished), table.Int64(o.Finished.Sub(r.Started).Milliseconds()),
		table.Array(inputs...), table.Int64(o.Version), table.Int64(o.Added), table.Int64(o.Removed), o.Bytes, o.SlotMillis, cause,
		table.String(cmp.Or(r.Method, r.Mode)), o.RowsRead, o.Billed)
	return LogEntry{Table: RunsTable, Rows: []table.Row{row}}
}

func (r Run) row() table.Row {
	return table.Row{
		table.String(r.ID), table.String(r.Model.String()), table.String(r.Mode), table.String(r.Reason), table.String(r.Definition),
		table.Instant(r.WindowStart), table.Instant(r.WindowEnd), table.Instant(r.Tick), table.Instant(r.Started),
	}
}

// OutboxPartition is the Partition of a dead letter that is an outbox's row. Its Value is JSON.
const OutboxPartition = -1

// DeadLetter is a record of an event topic that could not be loaded.
type DeadLetter struct {
	Topic     string
	Partition int32
	Offset    int64
	// Key and Value are the record's bytes, or nil where it had none.
	Key, Value []byte
	Cause      error
	Logged     time.Time
}

// Row returns the letter's row in meta.dead_letters.
func (d DeadLetter) Row() table.Row {
	bytes := func(b []byte) table.Value {
		if b == nil {
			return table.Null
		}
		return table.Bytes(b)
	}
	return table.Row{
		table.String(d.Topic), table.Int64(int64(d.Partition)), table.Int64(d.Offset), bytes(d.Key), bytes(d.Value),
		table.String(strings.ToValidUTF8(d.Cause.Error(), "\uFFFD")), table.Instant(d.Logged),
	}
}

// MatchLetters returns the condition that selects some letters, in the dialect that literal spells. An outbox's row may
// have been logged several times, while a topic that was made anew may have had another record at an offset.
func MatchLetters(letters []DeadLetter, literal func(table.Type, table.Value) string) string {
	conditions := make([]string, len(letters))
	for i, l := range letters {
		conditions[i] = fmt.Sprintf("topic = %s AND kafka_partition = %d AND kafka_offset = %d",
			literal(table.Of(table.KindString), table.String(l.Topic)), l.Partition, l.Offset)
		if l.Partition != OutboxPartition {
			conditions[i] += " AND logged_at = " + literal(table.Of(table.KindTimestamp), table.Instant(l.Logged))
		}
	}
	return strings.Join(conditions, " OR ")
}

// MetaTables defines the metadata log. A back end creates these tables when it opens.
func MetaTables() []Table {
	column := func(name string, kind table.Kind) table.Column { return table.Column{Name: name, Type: table.Of(kind)} }
	text := func(name string) table.Column { return column(name, table.KindString) }
	number := func(name string) table.Column { return column(name, table.KindInt64) }
	instant := func(name string) table.Column { return column(name, table.KindTimestamp) }
	start := table.Schema{
		text("run_id"), text("model"), text("mode"), text("reason"), text("definition"),
		instant("window_start"), instant("window_end"), instant("tick"), instant(StartedColumn),
	}
	end := table.Schema{
		text("status"), instant("finished_at"), number("duration_ms"),
		{Name: "inputs", Type: table.ArrayOf(table.StructOf(text("name"), number("version")))},
		number("version"), number("rows_added"), number("rows_removed"), number("bytes_processed"), number("slot_ms"), text("error"),
		text("method"), number("rows_read"), number("bytes_billed"),
	}
	lineage := table.Schema{
		text("model"), text("definition"), text("column_name"), text("input"), text("input_column"), instant("logged_at"),
	}
	deadLetters := table.Schema{
		text("topic"), number("kafka_partition"), number("kafka_offset"),
		column("key", table.KindBytes), column("value", table.KindBytes), text("cause"), instant("logged_at"),
	}
	byStart := &Partition{Column: StartedColumn, Granularity: "DAY"}
	return []Table{
		{Name: StartsTable, Description: "One row for each run that began", Schema: start, Partition: byStart, NoFeed: true},
		{Name: RunsTable, Description: "One row for each run that ended", Schema: slices.Concat(start, end), Partition: byStart, NoFeed: true},
		{Name: LineageTable, Description: "The input columns behind each column of each model definition", Schema: lineage, NoFeed: true},
		{Name: DeadLettersTable, Description: "One row for each event that could not be loaded", Schema: deadLetters, NoFeed: true},
	}
}

// Runs is the definition of the RunsTable.
func Runs() Table {
	all := MetaTables()
	return all[slices.IndexFunc(all, func(t Table) bool { return t.Name == RunsTable })]
}
