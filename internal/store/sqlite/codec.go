package sqlite

import (
	"fmt"
	"math"

	"example.com/sluice/internal/table"
)

func storageClass(kind table.Kind) string {
	switch kind {
	case table.KindBool, table.KindInt64:
		return "INTEGER"
	case table.KindFloat64:
		return "ANY" // REAL would turn NaN into NULL and -0 into 0
	case table.KindBytes:
		return "BLOB"
	default:
		return "TEXT"
	}
}

// encode returns a value as the driver takes it. What SQLite has no class for is text, and JSON if it nests.
func encode(t table.Type, v table.Value) any {
	switch v.Kind() {
	case table.KindNull:
		return nil
	case table.KindBool, table.KindInt64:
		return v.Int64()
	case table.KindFloat64:
		if !math.IsNaN(v.Float64()) {
			return v.Float64()
		}
	case table.KindBytes:
		return append([]byte{}, v.Text()...)
	case table.KindArray, table.KindStruct:
		return string(table.AppendJSON(nil, t, v))
	}
	return v.String()
}

func decode(t table.Type, stored any) (table.Value, error) {
	switch stored := stored.(type) {
	case nil:
		return table.Null, nil
	case int64:
		if t.Kind == table.KindBool {
			return table.Bool(stored != 0), nil
		}
		return table.Int64(stored), nil
	case float64:
		return table.Float64(stored), nil
	case []byte:
		return table.Bytes(stored), nil
	case string:
		if t.Kind == table.KindJSON {
			return table.JSON(stored), nil
		}
		return table.Parse(t, stored)
	default:
		return table.Null, fmt.Errorf("the stored value is a %T, not %s", stored, t)
	}
}
