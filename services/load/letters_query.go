package load

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// letterTopic gives a name to the letters of an outbox's rows that have no topic.
const letterTopic = "IF(topic = '', 'NULL', topic)"

// letterFilter chooses among the dead letters. The zero value takes all of the outboxes' that wait.
type letterFilter struct {
	topic string
	// table is the topic's. Without it, only the outboxes' letters are taken.
	table table.Name
	// settledToo also takes those that no longer wait.
	settledToo bool
}

// query selects from the chosen letters. Capture may log an outbox's row again after a crash, so only its first
// letter counts. Its offset is unique among all topics, and it may have been settled while its topic had another table or none.
func (f letterFilter) query(ctx context.Context, config Config, columns, rest string) (*sql.Query, error) {
	catalog, err := config.Warehouse.Catalog(ctx, 0)
	if err != nil {
		return nil, err
	}
	tables := sql.Schemas{warehouse.DeadLettersTable: catalog.Tables[warehouse.DeadLettersTable].Schema}
	chosen := "TRUE"
	if f.table == (table.Name{}) {
		chosen = "kafka_partition < 0"
	}
	if f.topic != "" {
		chosen += " AND " + letterTopic + " = " + sql.Literal(table.Of(table.KindString), table.String(f.topic))
	}
	var settled []string
	for _, name := range slices.SortedFunc(maps.Keys(catalog.Tables), table.Name.Compare) {
		if f.settledToo || name.Dataset != warehouse.WorkDataset || !strings.HasPrefix(name.Table, settledPurpose+"__") {
			continue
		}
		text := "SELECT kafka_partition, kafka_offset, logged_at FROM " + sql.Path(name)
		if name != settledTable(f.table).Name {
			text += " WHERE kafka_partition < 0"
		}
		settled, tables[name] = append(settled, text), catalog.Tables[name].Schema
	}
	text := fmt.Sprintf(`SELECT %s FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY kafka_partition, kafka_offset ORDER BY logged_at) AS nth
		FROM %s WHERE %s) AS letter WHERE (kafka_partition >= 0 OR nth = 1)`, columns, sql.Path(warehouse.DeadLettersTable), chosen)
	if len(settled) > 0 {
		text += " AND NOT EXISTS (SELECT 1 FROM (" + strings.Join(settled, " UNION ALL ") + `) AS settled
			WHERE settled.kafka_partition = letter.kafka_partition AND settled.kafka_offset = letter.kafka_offset AND settled.logged_at = letter.logged_at)`
	}
	return config.Analyzer.Analyze(text+" "+rest, sql.Env{Tables: tables})
}
