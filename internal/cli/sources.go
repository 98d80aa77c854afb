package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"example.com/sluice/internal/control"
	"example.com/sluice/services/capture"
)

func (c *cli) doctor() *cobra.Command {
	command := &cobra.Command{
		Use:     "doctor",
		Short:   "Test the connections, and every source's settings and rights",
		Long:    "Prints the statement that mends each fault, and changes nothing in a source. Exits with 1 if a check fails; a warning is no failure.",
		Example: "  sluice doctor",
		Args:    takes(0, 0),
	}
	format := formatFlag(command)
	command.RunE = action(func(ctx context.Context, _ []string) error {
		var findings []control.Finding
		var outcome error
		err := c.connected(ctx, func(server control.Client) error {
			return control.Doctor.Stream(ctx, server, struct{}{}, func(f control.Finding) error {
				if findings = append(findings, f); f.Level == capture.Failed {
					outcome = errReported
				}
				if format.value == textFormat {
					c.printFinding(f)
				}
				return nil
			})
		})
		if err == nil && format.value == jsonFormat {
			err = printJSON(c.out, findings)
		}
		return cmp.Or(err, outcome)
	})
	return command
}

func (c *cli) printFinding(f control.Finding) {
	fmt.Fprintf(c.out, "%-8s %s, %s: %s\n", f.Level, f.Subject, f.Check, printable(f.Detail))
	if f.Remedy != "" {
		fmt.Fprintf(c.out, "%-8s %s\n", "  mend:", printable(f.Remedy))
	}
}

func (c *cli) onTarget(command *cobra.Command, op control.Op[control.Target, string]) *cobra.Command {
	command.Args = takes(1, 1)
	command.RunE = action(func(ctx context.Context, args []string) error { return tell(ctx, c, op, control.Target{Name: args[0]}) })
	return command
}

func (c *cli) skip() *cobra.Command {
	return c.onTarget(&cobra.Command{
		Use: "skip SOURCE", Short: "Leave out the change that holds a source", Example: "  sluice skip billing",
		Long: "Other faulty changes that its transaction made to the table are left out too. `sluice status` counts them until the table is read again.",
	}, control.Skip)
}

func (c *cli) detach() *cobra.Command {
	return c.onTarget(&cobra.Command{
		Use: "detach SOURCE.TABLE", Short: "Let a source go on without one of its tables", Example: "  sluice detach billing.payments",
		Long: "The warehouse keeps the table's rows as they are. `sluice snapshot SOURCE.TABLE` captures it again.",
	}, control.Detach)
}

func (c *cli) teardown() *cobra.Command {
	return c.onTarget(&cobra.Command{
		Use: "teardown SOURCE", Short: "Pause a source, and remove its replication slot and publications", Example: "  sluice teardown billing",
		Long: "The database then keeps no log for Sluice. Topics and warehouse tables stay. If the source is resumed, every table is read again.",
	}, control.Teardown)
}

func describeGauges(g control.SourceGauges) (details []string) {
	if r := g.Retained; r != nil {
		text := "the database keeps " + size(r.Bytes) + " of log"
		if r.Limit > 0 {
			text += ", of at most " + size(r.Limit)
		}
		if r.Window > 0 {
			text += ", for at most " + brief(r.Window)
		}
		details = append(details, text)
	}
	if !g.Expires.IsZero() {
		details = append(details, "Kafka keeps what is not loaded for "+brief(max(time.Until(g.Expires), 0))+" more")
	}
	return details
}

func size(bytes int64) string {
	n, units := float64(bytes), []string{"B", "KiB", "MiB", "GiB", "TiB"}
	for n >= 1000 && len(units) > 1 {
		n, units = n/1024, units[1:]
	}
	return fmt.Sprintf("%.3g %s", n, units[0])
}
