package sqlite

import (
	"fmt"
	"slices"
	"strings"

	"example.com/sluice/internal/store"
	"example.com/sluice/internal/table"
)

var (
	stampColumn      = store.Identifier(store.StampColumn)
	generationColumn = store.Identifier(store.GenerationColumn)
)

func changeStatements(c store.Change) []string {
	var statements []string
	name := store.Identifier(c.Table.Name)
	if c.Drop {
		statements = append(statements, "DROP TABLE "+name)
	}
	if c.Create {
		statements = append(statements, fmt.Sprintf(
			"CREATE TABLE %s (%s, %s INTEGER NOT NULL, %s INTEGER NOT NULL, PRIMARY KEY (%s)) STRICT, WITHOUT ROWID",
			name, strings.Join(declare(c.Table.Stored()), ", "), stampColumn, generationColumn, store.ColumnList(c.Table.PrimaryKey())))
	}
	for _, column := range declare(c.Add) {
		statements = append(statements, "ALTER TABLE "+name+" ADD COLUMN "+column)
	}
	return statements
}

func declare(columns table.Schema) []string {
	declared := store.Identifiers(columns)
	for i, c := range columns {
		declared[i] += " " + storageClass(c.Type.Kind)
	}
	return declared
}

// upsertStatement takes the stamp, the generation, the key and the features, and then the tombstone's export and digest.
func upsertStatement(t store.Table) string {
	own := []string{stampColumn, generationColumn}
	sets := append(store.Identifiers(slices.Concat(t.Features, t.Retired)), own...)
	for i, column := range sets {
		sets[i] = column + " = excluded." + column
	}
	return fmt.Sprintf(`INSERT INTO %s AS old (%s, %s) SELECT ?, ?%s
		WHERE NOT EXISTS (SELECT 1 FROM sluice_tombstones WHERE export = ? AND digest = ? AND stamp >= ?1)
		ON CONFLICT DO UPDATE SET %s WHERE excluded.%[6]s > old.%[6]s`,
		store.Identifier(t.Name), strings.Join(own, ", "), store.ColumnList(t.Stored()), strings.Repeat(", ?", len(t.Stored())),
		strings.Join(sets, ", "), stampColumn)
}

// deleteStatement takes the stamp and the key.
func deleteStatement(t store.Table) string {
	matching := strings.Join(store.Identifiers(t.PrimaryKey()), " = ? AND ") + " = ?"
	return fmt.Sprintf("DELETE FROM %s WHERE %s <= ? AND %s", store.Identifier(t.Name), stampColumn, matching)
}

// selectStatement takes so many keys. For each that has a row, it gives its place among them, the stamp, the generation
// and the features.
func selectStatement(t store.Table, keys int) string {
	key := store.Identifiers(t.PrimaryKey())
	wanted := make([]string, keys)
	for place := range wanted {
		wanted[place] = fmt.Sprintf("(%d%s)", place, strings.Repeat(", ?", len(key)))
	}
	for i := range key {
		key[i] = fmt.Sprintf("stored.%s = wanted.column%d", key[i], i+2)
	}
	columns := append([]string{stampColumn, generationColumn}, store.Identifiers(t.Features)...)
	return fmt.Sprintf("SELECT wanted.column1, stored.%s FROM (VALUES %s) AS wanted CROSS JOIN %s AS stored ON %s",
		strings.Join(columns, ", stored."), strings.Join(wanted, ", "), store.Identifier(t.Name), strings.Join(key, " AND "))
}

// keysStatement gives the stamp and the key.
func keysStatement(t store.Table) string {
	columns := append([]string{stampColumn}, store.Identifiers(t.Key)...)
	return fmt.Sprintf("SELECT %s FROM %s", strings.Join(columns, ", "), store.Identifier(t.Name))
}
