package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"example.com/sluice/internal/control"
)

func (c *cli) verify() *cobra.Command {
	command := &cobra.Command{
		Use:     "verify MODEL",
		Short:   "Compare a model's table with its query run from scratch",
		Long:    "Exits with 1 if they differ. It works under live writes, by leaving out what changes since the last run reach.",
		Example: "  sluice verify derived.user_spend",
		Args:    takes(1, 1),
	}
	format := formatFlag(command)
	command.RunE = action(func(ctx context.Context, args []string) error {
		var verdicts []control.Verdict
		var outcome error
		err := c.connected(ctx, func(server control.Client) error {
			return control.Verify.Stream(ctx, server, control.Target{Name: args[0]}, func(v control.Verdict) error {
				if verdicts = append(verdicts, v); !v.None() {
					outcome = errReported
				}
				if format.value == textFormat {
					c.printVerdict(v)
				}
				return nil
			})
		})
		if err == nil && format.value == jsonFormat {
			err = printJSON(c.out, verdicts)
		}
		return cmp.Or(err, outcome)
	})
	return command
}

func (c *cli) printVerdict(v control.Verdict) {
	if v.None() {
		fmt.Fprintf(c.out, "%s equals %s\n", v.Table, v.Against)
		return
	}
	fmt.Fprintf(c.out, "%s differs from %s: it has %s too many (-) and lacks %s (+)\n", v.Table, v.Against, count(v.Extra, "row"), count(v.Missing, "row"))
	c.printSamples(v.Samples)
}

func (c *cli) printSamples(samples []string) {
	for _, sample := range samples {
		fmt.Fprintln(c.out, "  "+printable(sample))
	}
}
