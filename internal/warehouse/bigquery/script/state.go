package script

import "fmt"

// CreateWriter makes a writer's table, which always has exactly one row.
func CreateWriter(writer Path) string {
	return fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s AS SELECT CAST(0 AS INT64) AS epoch, '' AS claim, CAST(0 AS INT64) AS seq, '' AS plan, '' AS measured, '' AS swap", writer)
}

// Claim raises a writer's epoch from the one given. The token tells afterwards whose claim did it.
func Claim(writer Path, epoch int64, token string) string {
	return fmt.Sprintf("UPDATE %s SET epoch = %d, claim = %s WHERE epoch = %d", writer, epoch+1, text(token), epoch)
}

// NoteSwap stores a swap in the writer's row, if that is still at the given epoch.
func NoteSwap(writer Path, epoch int64, swap string) string {
	return fmt.Sprintf("UPDATE %s SET swap = %s WHERE epoch = %d", writer, text(swap), epoch)
}

// Record is a row of the catalog. Of those with one name, the one with the highest Major and then Minor counts.
type Record struct {
	Name         string
	Major, Minor int64
	Body         string
}

// Values spells the record as a row for Announce.
func (r Record) Values() string {
	return fmt.Sprintf("(%s, %d, %d, %s)", text(r.Name), r.Major, r.Minor, text(r.Body))
}

// Announce adds records to the catalog.
func Announce(catalog Path, records []Record) string {
	return fmt.Sprintf("INSERT INTO %s (name, major, minor, body) VALUES\n%s", catalog, list(records, ",\n", Record.Values))
}

// Compact deletes the catalog's records that no longer count.
func Compact(catalog Path) string {
	return fmt.Sprintf(`DELETE FROM %[1]s AS earlier WHERE EXISTS (SELECT 1 FROM %[1]s AS later WHERE later.name = earlier.name
  AND (later.major > earlier.major OR (later.major = earlier.major AND later.minor > earlier.minor)))`, catalog)
}
