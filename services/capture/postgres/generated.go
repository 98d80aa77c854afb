package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

// The log lacks generated columns. Their expressions are immutable, so the server is asked to compute them from the
// values that the log has; long_inputs.go is for those that it leaves out. Where partitions have their own expressions, they
// are read from the row as it is now, and look_ahead.go finds out whether that has changed again.

// generator completes the rows of one layout.
type generator struct {
	table *relation
	// outputs and inputs are places in the layout's columns.
	outputs, inputs []int
	// query takes an array of texts for each input, and last one of numbers. It is empty if partitions have their own expressions.
	query string
}

// definition is a column of a table, as SQL spells it.
type definition struct {
	Name, Type, Collation string
	// Expression is empty unless it is generated.
	Expression string
	// Overridden says that some partition has another expression.
	Overridden bool
}

// definitionsQuery locks the table, and so is no part of the catalog.
const definitionsQuery = `
SELECT a.attname, format_type(a.atttypid, a.atttypmod),
	coalesce((SELECT ' COLLATE ' || collnamespace::regnamespace || '.' || quote_ident(collname) FROM pg_collation WHERE oid = a.attcollation), ''),
	coalesce(pg_get_expr(d.adbin, d.adrelid), ''),
	EXISTS (SELECT FROM pg_attribute l JOIN pg_attrdef e ON e.adrelid = l.attrelid AND e.adnum = l.attnum
		WHERE l.attrelid = ANY($2) AND l.attname = a.attname AND pg_get_expr(e.adbin, e.adrelid) <> pg_get_expr(d.adbin, d.adrelid))
FROM pg_attribute a LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum AND a.attgenerated <> ''
WHERE a.attrelid = $1 AND a.attnum > 0 AND NOT a.attisdropped`

// addGenerated puts a table's generated columns among those that the log has. It leaves out one whose inputs the log
// lacks at this point: the table has been altered since, and is read again. The generator is nil if none is added.
func (s *source) addGenerated(ctx context.Context, r *relation, columns []column) ([]column, *generator, error) {
	if !r.hasGenerated() {
		return columns, nil, nil
	}
	ctx, done := s.control(ctx)
	defer done()
	listed, err := queryAll[definition](ctx, s.conn, definitionsQuery, r.OID, r.storeOIDs())
	if err != nil {
		return nil, nil, err
	}
	definitions := make(map[string]definition, len(listed))
	for _, d := range listed {
		definitions[d.Name] = d
	}
	lacks := func(name string) bool { return placeOf(columns, name) < 0 }
	for i, c := range r.columns {
		if c.Generated && definitions[c.Name].Expression != "" && lacks(c.Name) && !slices.ContainsFunc(c.Inputs, lacks) {
			columns = slices.Insert(columns, min(i, len(columns)), c)
		}
	}
	return columns, newGenerator(r, columns, definitions), nil
}

// inputs gives what each generated column reads.
func (r *relation) inputs() map[string][]string {
	inputs := map[string][]string{}
	for _, c := range r.columns {
		if c.Generated {
			inputs[c.Name] = c.Inputs
		}
	}
	return inputs
}

// unquoted replaces the server's refusal to read a table with virtual columns, which may quote any of their inputs.
func (r *relation) unquoted(err error) error {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && r.hasGenerated() && lasting(err) && !strings.HasPrefix(refusal.Code, "42") {
		return fmt.Errorf("the generated columns of a row cannot be read (SQLSTATE %s); see that every row can be selected", refusal.Code)
	}
	return err
}

func placeOf(columns []column, name string) int {
	return slices.IndexFunc(columns, func(c column) bool { return c.Name == name })
}

func newGenerator(r *relation, columns []column, definitions map[string]definition) *generator {
	g, overridden := &generator{table: r}, false
	var outputs []string
	for place, c := range columns {
		if !c.Generated {
			continue
		}
		d := definitions[c.Name]
		g.outputs, outputs = append(g.outputs, place), append(outputs, fmt.Sprintf("(%s)::%s", d.Expression, d.Type))
		overridden = overridden || d.Overridden
		for _, name := range c.Inputs {
			if input := placeOf(columns, name); !slices.Contains(g.inputs, input) {
				g.inputs = append(g.inputs, input)
			}
		}
	}
	if len(g.outputs) == 0 {
		return nil
	}
	if !overridden {
		g.query = g.spell(columns, definitions, outputs)
	}
	return g
}

// spell returns the query. The rows' numbers go under the name of a system column, which no input can have.
func (g *generator) spell(columns []column, definitions map[string]definition, outputs []string) string {
	var inputs, arrays, aliases []string
	for i, place := range g.inputs {
		d := definitions[columns[place].Name]
		inputs = append(inputs, fmt.Sprintf("v%d::%s%s AS %s", i, d.Type, d.Collation, quote(d.Name)))
		arrays, aliases = append(arrays, fmt.Sprintf("$%d::text[]", i+1)), append(aliases, fmt.Sprint("v", i))
	}
	inputs, arrays, aliases = append(inputs, "cmin"), append(arrays, fmt.Sprintf("$%d::int[]", len(arrays)+1)), append(aliases, "cmin")
	return fmt.Sprintf("SELECT %s FROM (SELECT %s FROM unnest(%s) given(%s)) logged ORDER BY logged.cmin",
		strings.Join(outputs, ", "), strings.Join(inputs, ", "), strings.Join(arrays, ", "), strings.Join(aliases, ", "))
}

// compute returns the generated values of each row, as texts.
func (g *generator) compute(ctx context.Context, conn *pgx.Conn, rows [][]field) ([][][]byte, error) {
	var arrays [][]byte
	for _, place := range g.inputs {
		texts := make([]pgtype.Text, len(rows))
		for i, fields := range rows {
			texts[i] = pgtype.Text{String: fields[place].text, Valid: fields[place].kind == textField}
		}
		array, err := conn.TypeMap().Encode(pgtype.TextArrayOID, pgtype.BinaryFormatCode, texts, nil)
		if err != nil {
			return nil, err
		}
		arrays = append(arrays, array)
	}
	numbers := make([]int32, len(rows))
	for i := range numbers {
		numbers[i] = int32(i)
	}
	array, err := conn.TypeMap().Encode(pgtype.Int4ArrayOID, pgtype.BinaryFormatCode, numbers, nil)
	if err != nil {
		return nil, err
	}
	result := conn.PgConn().ExecParams(ctx, g.query, append(arrays, array), nil, []int16{pgtype.BinaryFormatCode}, nil).Read()
	return result.Rows, result.Err
}

// read returns the values that some columns of a row have now, or nil if it is gone, and the id of its writer's transaction.
func (g *generator) read(
	ctx context.Context, conn *pgx.Conn, l *layout, fields []field, places []int,
) (texts [][]byte, writer string, _ error) {
	var names, conditions []string
	for _, place := range places {
		names = append(names, l.columns[place].Name)
	}
	var key [][]byte
	for i, place := range l.key {
		conditions = append(conditions, fmt.Sprintf("%s = $%d", quote(l.columns[place].Name), i+1))
		key = append(key, []byte(fields[place].text))
	}
	query := fmt.Sprintf("SELECT xmin, %s FROM %s WHERE %s", quoteAll(names), g.table.target(), strings.Join(conditions, " AND "))
	result := conn.PgConn().ExecParams(ctx, query, key, nil, nil, nil).Read()
	if result.Err != nil || len(result.Rows) == 0 {
		return nil, "", result.Err
	}
	return result.Rows[0][1:], string(result.Rows[0][0]), nil
}
