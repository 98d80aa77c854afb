package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"example.com/sluice/cmd/sluice/internal/demo"
	"example.com/sluice/examples"
	"example.com/sluice/internal/project"
	"example.com/sluice/internal/rowtext"
	"example.com/sluice/internal/table"
	"example.com/sluice/schemas/editor"
	"example.com/sluice/services/ingest"
)

func (c *cli) initProject() *cobra.Command {
	var onlyEditor bool
	var topic, sample string
	how := ingest.Inference{Note: c.note}
	var dateOrder, decimal *choice
	command := &cobra.Command{
		Use:     "init [FOLDER]",
		Short:   "Start a project with one topic, one model and one test, or add a topic from a sample",
		Example: "  sluice init shop\n  sluice init --topic orders --from orders.jsonl",
		Args:    takes(0, 1),
		RunE: action(func(ctx context.Context, args []string) error {
			dir := c.dir
			if len(args) == 1 {
				if dir = args[0]; !filepath.IsAbs(dir) {
					dir = filepath.Join(c.dir, dir)
				}
			}
			if (topic == "") != (sample == "") {
				return wrongCallf("--topic and --from go together")
			}
			if topic != "" {
				how.Parser = table.Parser{DateOrder: rowtext.DateOrders[dateOrder.value], Decimal: rowtext.DecimalMarks[decimal.value]}
				return c.addTopic(ctx, dir, topic, sample, how)
			}
			if onlyEditor {
				if err := editor.Write(dir); err != nil {
					return err
				}
				_, err := fmt.Fprintln(c.out, "Wrote the schemas to", filepath.Join(dir, editor.Folder))
				return err
			}
			if err := examples.Write(examples.Starter, dir); err != nil {
				return err
			}
			where := "Started a project here. Try:"
			if dir != "." {
				where = "Started a project in " + dir + ". In that folder, try:"
			}
			_, err := fmt.Fprintln(c.out, where+`

  sluice publish clicks clicks.csv
  sluice up --until-idle
  sluice features get derived.user_clicks u1`)
			return err
		}),
	}
	command.Flags().BoolVar(&onlyEditor, "editor", false, "write only the JSON Schemas for editors, to "+editor.Folder+"/")
	command.Flags().StringVar(&topic, "topic", "", "add only a topic of this `name`")
	command.Flags().StringVar(&sample, "from", "", "infer the topic's schema from this `file`, which publish could read")
	dateOrder, decimal = textFlags(command, &how.Null, &how.Charset)
	return command
}

func (c *cli) demo() *cobra.Command {
	config := demo.Config{Out: c.out, Progress: c.errOut, Redraw: isTerminal(c.errOut)}
	command := &cobra.Command{
		Use:     "demo",
		Short:   "Run a sample project on generated traffic",
		Long:    "Needs nothing else installed, and prints the address of its web console. It runs until interrupted; with --for it ends by comparing the served features with the traffic.",
		Example: "  sluice demo\n  sluice demo --for 20s",
		Args:    takes(0, 0),
		RunE: action(func(ctx context.Context, _ []string) (err error) {
			if config.For < 0 {
				return wrongCallf("--for cannot be negative")
			}
			if config.Dir == "" {
				if config.Dir, err = os.MkdirTemp("", "sluice-demo-"); err != nil {
					return err
				}
				defer os.RemoveAll(config.Dir)
			}
			if config.Dir, err = filepath.Abs(config.Dir); err != nil {
				return err
			}
			if config.Command, err = os.Executable(); err != nil {
				return err
			}
			config.Logger = c.logger(slog.LevelWarn)
			return demo.Run(ctx, config)
		}),
	}
	command.Flags().DurationVar(&config.For, "for", 0, "stop the traffic after this long, and check the features")
	command.Flags().StringVar(&config.Listen, "listen", "", "listen on this `HOST:PORT` instead of "+project.DefaultListen)
	command.Flags().StringVar(&config.Dir, "keep", "", "put the project in this new `folder` and keep it, instead of in a temporary one")
	return command
}
