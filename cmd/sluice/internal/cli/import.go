package cli

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"example.com/sluice/cmd/sluice/internal/backend"
	"example.com/sluice/cmd/sluice/internal/dbt"
	"example.com/sluice/internal/sql"
)

func (c *cli) importProject() *cobra.Command {
	config := dbt.Config{Note: c.note}
	command := &cobra.Command{
		Use:   "dbt DIR",
		Short: "Write this project from a dbt project",
		Long: "Has your own dbt compile the project in DIR for BigQuery, with no credentials, and writes its models, seeds, sources and tests " +
			"into the folder of -C. It lists what it could not carry over. Run it again after a change; files that you have edited are kept.",
		Example: "  sluice import dbt ../jaffle_shop",
		Args:    takes(1, 1),
	}
	flags := command.Flags()
	flags.StringVar(&config.Program, "dbt", "dbt", "dbt's `program`, with dbt-bigquery installed")
	flags.StringVar(&config.Project, "project", "sluice", "the Google Cloud `project` of dbt's profile, which is not contacted")
	flags.StringVar(&config.Dataset, "dataset", "analytics", "the `dataset` of dbt's profile")
	flags.StringVar(&config.Target, "target", "prod", "the `name` of dbt's target")
	flags.StringVar(&config.Vars, "vars", "", "`YAML` for dbt's --vars")
	flags.StringVar(&config.Catalog, "catalog", "", "take the sources' columns from this `file` instead of DIR/target/catalog.json")
	format := formatFlag(command)
	command.RunE = action(func(ctx context.Context, args []string) (err error) {
		config.From, config.Into = args[0], c.dir
		if config.Analyzer, err = backend.Analyzer(); err != nil {
			return err
		}
		if config.Scratch, err = backend.ScratchWarehouse(ctx); err != nil {
			return err
		}
		defer config.Scratch.Close()
		report, err := dbt.Import(ctx, config)
		if err != nil {
			return err
		}
		if format.value == jsonFormat {
			return json.NewEncoder(c.out).Encode(report)
		}
		return c.printImport(report)
	})
	return parent("import", "Bring in another tool's project", command)
}

func (c *cli) printImport(r dbt.Report) error {
	lines := [][]string{{"MODEL", "WAS", "UPDATES"}}
	for _, m := range r.Models {
		lines = append(lines, []string{m.Name.String(), m.Was, m.Updates})
	}
	if err := printTable(c.out, lines); err != nil {
		return err
	}
	spell := func(r dbt.Remark) string { return r.What + ": " + r.Why }
	c.printSection("Notes", sql.Each(r.Notes, spell))
	c.printSection("Not carried over", sql.Each(r.LeftOut, spell))
	c.printSection("Kept as you have them; delete one to have it written", r.Kept)
	c.printSection("Removed", r.Removed)
	_, err := fmt.Fprintf(c.out, "\ncarried over %s, %s, %s and %s, and wrote %s; next: sluice up\n", count(len(r.Models), "model"),
		count(r.Seeds, "seed"), count(r.Checks, "check"), count(r.Tests, "unit test"), count(len(r.Written), "file"))
	return err
}
