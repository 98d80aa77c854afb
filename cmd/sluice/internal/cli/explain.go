package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"example.com/sluice/internal/control"
	"example.com/sluice/internal/model"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
	"example.com/sluice/services/derive"
)

func (c *cli) explain() *cobra.Command {
	command := &cobra.Command{
		Use:     "explain [MODEL]",
		Short:   "Show how a model updates, and its SQL",
		Long:    "It works offline. With no MODEL it prints a line for each.",
		Example: "  sluice explain derived.user_spend",
		Args:    takes(0, 1),
	}
	format := formatFlag(command)
	command.RunE = action(func(_ context.Context, args []string) error {
		_, graph, faults := c.compile()
		if graph == nil || faults != nil && len(args) == 0 {
			return faults
		}
		models := graph.WithViews()
		if len(args) == 1 {
			m, err := graph.Find(args[0])
			if err != nil {
				return cmp.Or(faults, err)
			}
			models = []*model.Model{m}
		}
		explanations := make([]control.Explanation, len(models))
		lines := [][]string{{"MODEL", "UPDATES", "RUNS"}}
		for i, m := range models {
			var err error
			if explanations[i], err = derive.Explain(graph, m); err != nil {
				return err
			}
			lines = append(lines, []string{m.Table.Name.String(), explanations[i].Updates, explanations[i].Runs})
		}
		switch {
		case format.value == jsonFormat:
			return printJSON(c.out, explanations)
		case len(args) == 0:
			return printTable(c.out, lines)
		}
		c.printExplanation(explanations[0])
		return nil
	})
	return command
}

func (c *cli) printExplanation(e control.Explanation) {
	fmt.Fprintf(c.out, "%s updates %s: %s.\nIt runs %s.\n", e.Model, e.Updates, e.How, e.Runs)
	if len(e.Inputs) > 0 {
		fmt.Fprintln(c.out, "\nWhen an input changes:")
	}
	for _, input := range e.Inputs {
		fmt.Fprintf(c.out, "  %s: %s\n", input.Table, input.Effect)
	}
	for i, stage := range e.Stages {
		reads := strings.Join(sql.Each(stage.Reads, table.Name.String), ", ")
		fmt.Fprintf(c.out, "\nStage %d (%s) %s.\n  It reads %s.\n", i+1, stage.Method, stage.How, cmp.Or(reads, "no table"))
		if i < len(e.Stages)-1 {
			fmt.Fprintf(c.out, "  Its state is %s, with the columns %s.\n", stage.Table, strings.Join(stage.Columns, ", "))
		}
	}
	for _, statement := range e.SQL {
		fmt.Fprintf(c.out, "\n-- %s\n%s\n", statement.Purpose, strings.TrimSpace(statement.Text))
	}
}
