package cli

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"example.com/sluice/internal/control"
)

func (c *cli) erase() *cobra.Command {
	command := &cobra.Command{
		Use: "erase [KIND KEY...]", Short: "Remove a person from all that Sluice keeps, for good",
		Long:    "KIND is one of those under erasure in sluice.yaml. With no arguments, it goes over all earlier erasures again.",
		Example: "  sluice erase user u1",
	}
	format := formatFlag(command)
	command.RunE = action(func(ctx context.Context, args []string) error {
		var request control.EraseRequest
		if len(args) > 0 {
			request = control.EraseRequest{Kind: args[0], Keys: args[1:]}
		}
		done, err := call(ctx, c, control.Erase, request)
		if err != nil {
			return err
		}
		if format.value == jsonFormat {
			return json.NewEncoder(c.out).Encode(done)
		}
		lines := [][]string{{"TABLE", "REMOVED", "LEFT", "NOTE"}}
		for _, t := range done.Tables {
			lines = append(lines, []string{t.Name, fmt.Sprint(t.Removed), fmt.Sprint(t.Left), t.Note})
		}
		err = printTable(c.out, lines)
		c.printSection("Not reached", done.Unreached)
		c.printSection("Copies that stay for now", done.Copies)
		return err
	})
	return command
}
