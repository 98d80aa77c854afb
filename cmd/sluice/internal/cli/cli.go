// Package cli is the sluice command. Results go to stdout and progress to stderr.
// It exits with 0 for success, 1 for a failure and 2 for a wrong call.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"
)

// cli holds the flags and streams that all commands share.
type cli struct {
	dir, server       string
	tokenFile, caFile string
	verbose           bool
	jsonLogs          bool
	in                io.Reader
	out, errOut       io.Writer
}

// failure is an error of a command that was called rightly. Any other error is a wrong call.
type failure struct{ error }

// wrongCall is an error in a command's arguments that only the command can see.
type wrongCall struct{ error }

func wrongCallf(format string, args ...any) error { return wrongCall{fmt.Errorf(format, args...)} }

// errReported is a failure whose output has said it all.
var errReported = errors.New("reported")

// Main runs the command line and returns the exit code. The first interrupt drains, and the second kills.
func Main(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)

	c := &cli{in: os.Stdin, out: os.Stdout, errOut: os.Stderr}
	root := c.root()
	root.SetArgs(args)
	called, err := root.ExecuteContextC(ctx)
	failed, isFailure := errors.AsType[failure](err)
	switch {
	case err == nil:
		return 0
	case !isFailure:
		c.say(slog.LevelError, fmt.Sprintf("%v\nRun `%s --help` for its use.", err, called.CommandPath()))
		return 2
	case errors.Is(failed.error, errReported):
	case ctx.Err() != nil && errors.Is(failed.error, context.Canceled):
		c.say(slog.LevelError, "interrupted")
	default:
		c.say(slog.LevelError, err.Error())
	}
	return 1
}

func (c *cli) root() *cobra.Command {
	root := &cobra.Command{
		Use:           "sluice",
		Short:         "Streams databases and events into a warehouse, keeps SQL models fresh, and serves them as features",
		Example:       "  sluice demo\n  sluice init shop && sluice -C shop up",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,

		PersistentPreRun: func(*cobra.Command, []string) { c.adoptLibraryLogs() },
	}
	flags := root.PersistentFlags()
	flags.StringVarP(&c.dir, "directory", "C", ".", "the project's `folder`")
	flags.StringVar(&c.server, "server", "", "call the Sluice at this `URL` instead of the one in the folder")
	flags.StringVar(&c.tokenFile, "token-file", "", "with --server, send the token in this `file` instead of $"+tokenVariable)
	flags.StringVar(&c.caFile, "ca-file", "", "with --server, trust the authority in this PEM `file` instead of $"+caVariable)
	flags.BoolVarP(&c.verbose, "verbose", "v", false, "log every commit and run")
	flags.BoolVar(&c.jsonLogs, "log-json", false, "write all of stderr as JSON Lines")
	_ = root.MarkPersistentFlagDirname("directory") // the flag exists

	cobra.EnableCommandSorting = false
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Projects:", []*cobra.Command{c.demo(), c.initProject(), c.importProject(), c.check(), c.doctor(), c.up(), c.status()}},
		{"Data:", []*cobra.Command{c.publish(), c.tail(), c.query(), c.tables(), c.features(), c.deadLetters()}},
		{"Models:", []*cobra.Command{c.run(), c.explain(), c.lineage(), c.plan(), c.test(), c.runs(), c.drop()}},
		{"Operation:", []*cobra.Command{
			c.pause(), c.resume(), c.cancel(), c.verify(), c.snapshot(), c.skip(), c.detach(), c.teardown(),
			c.erase(), c.migrate(), c.deploy(),
		}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	addBuiltIns(root)
	c.addCompletions(root)
	return root
}

// parent groups commands, and refuses a call that names none of them.
func parent(use, short string, children ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(command *cobra.Command, _ []string) error {
		return wrongCallf("%s needs a command, such as %s", command.CommandPath(), children[0].Name())
	}}
	command.AddCommand(children...)
	command.Example = childExamples(command)
	return command
}

// action marks the errors of a command's own work as failures.
func action(do func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		err := do(command.Context(), args)
		if _, wrong := errors.AsType[wrongCall](err); err == nil || wrong {
			return err
		}
		return failure{err}
	}
}

// takes accepts from least to most arguments, where a most of -1 is any number.
func takes(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) < least || most >= 0 && len(args) > most {
			return fmt.Errorf("usage: %s", command.UseLine())
		}
		return nil
	}
}

// release is set by scripts/release, when it links the binary.
var release string

func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return "unknown"
}
