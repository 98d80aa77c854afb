package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"example.com/sluice/internal/control"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

func (c *cli) tables() *cobra.Command {
	command := &cobra.Command{
		Use:     "tables [DATASET[.TABLE]]",
		Short:   "List the tables and views, or describe one",
		Example: "  sluice tables\n  sluice tables derived.user_spend",
		Args:    takes(0, 1),
	}
	format := formatFlag(command, jsonLinesFormat, csvFormat)
	command.RunE = action(func(ctx context.Context, args []string) error {
		return c.attached(ctx, func(server control.Client) error {
			return c.describe(ctx, server, format.value, strings.Join(args, ""))
		})
	})
	return command
}

// describe prints a table's columns, or the tables of a dataset, or with no name, all tables.
func (c *cli) describe(ctx context.Context, server control.Client, format, name string) error {
	dataset, own, isTable := strings.Cut(strings.ReplaceAll(name, "`", ""), ".")
	schema := sql.Ident(cmp.Or(dataset, "region-us")) + ".INFORMATION_SCHEMA"
	text := fmt.Sprintf(`SELECT table_schema || '.' || table_name AS name, IF(table_type = 'VIEW', 'view', 'table') AS type
		FROM %s.TABLES ORDER BY name`, schema)
	if isTable {
		probe := control.QueryRequest{SQL: "SELECT 1 FROM " + sql.Path(table.Name{Dataset: dataset, Table: own}) + " LIMIT 0", Stale: true}
		if err := control.Query.Stream(ctx, server, probe, func(control.Rows) error { return nil }); err != nil {
			return errors.New(queryPosition.ReplaceAllString(err.Error(), ""))
		}
		text = fmt.Sprintf(`SELECT p.field_path AS name, p.data_type AS type, IFNULL(p.description, '') AS description
			FROM %[1]s.COLUMN_FIELD_PATHS p JOIN %[1]s.COLUMNS c USING (table_name, column_name)
			WHERE table_name = %[2]s ORDER BY c.ordinal_position, name`, schema, sql.Literal(table.Of(table.KindString), table.String(own)))
	}
	return printRows(ctx, c, server, format, control.Query, control.QueryRequest{SQL: text})
}

var queryPosition = regexp.MustCompile(`^query:\d+:\d+: `)
