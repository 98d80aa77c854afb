package cli

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"syscall"

	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/sluice/internal/control"
)

const shellHelp = `End a query with a semicolon. Up and Down bring back earlier ones, and Ctrl-C stops one.
  \d                  list the tables and views
  \d DATASET[.TABLE]  list a dataset's, or describe one
  \q                  leave, as Ctrl-D does`

// shell runs queries as they are typed. It holds the warehouse only during each, so `sluice up` can start beside it.
type shell struct {
	cli    *cli
	format string
	stale  bool
	// pending is a query that has no end yet.
	pending string
}

// run reads a terminal until it is left, or any other input until its first error.
func (s *shell) run(ctx context.Context) error {
	if file, ok := s.cli.in.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return s.converse(ctx, file)
	}
	lines := bufio.NewScanner(transform.NewReader(s.cli.in, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxQueryBytes)
	for lines.Scan() {
		for _, statement := range s.take(lines.Text()) {
			if statement == `\q` {
				return nil
			} else if err := s.execute(ctx, statement); err != nil {
				return err
			}
		}
	}
	if err := lines.Err(); err != nil || s.pending == "" {
		return err
	}
	return s.execute(ctx, s.pending)
}

func (s *shell) converse(ctx context.Context, in *os.File) error {
	// An interrupt ends the caller's context, and here it is meant for one query.
	ctx = context.WithoutCancel(ctx)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt)
	defer signal.Stop(signals)
	signal.Reset(syscall.SIGTERM)

	history := openHistory()
	prompt := newPrompt(in, s.cli.errOut, history)
	s.cli.note(`End a query with a semicolon; \? lists the commands.`)
	for {
		line, err := prompt.read(s.pending != "")
		if errors.Is(err, errInterrupted) {
			s.pending = ""
			continue
		} else if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for _, statement := range s.take(line) {
			if statement == `\q` {
				return nil
			}
			history.remember(statement)
			running, stop := signal.NotifyContext(ctx, os.Interrupt)
			if err := s.execute(running, statement); running.Err() != nil {
				s.cli.note("interrupted")
			} else if err != nil {
				s.cli.note(err.Error())
			}
			stop()
		}
	}
}

// lexeme matches what may hold a semicolon that ends nothing, also while it is still open, or else one character.
var lexeme = regexp.MustCompile(`(?s)(?:--|#)[^\n]*|/\*.*?(?:\*/|$)|'''(?:\\.|.)*?(?:'''|$)|"""(?:\\.|.)*?(?:"""|$)|` +
	`'(?:\\.|[^'\n])*'?|"(?:\\.|[^"\n])*"?|` + "`(?:\\\\.|[^`\\n])*`?|\\S")

func isComment(lexeme string) bool {
	return strings.HasPrefix(lexeme, "--") || strings.HasPrefix(lexeme, "#") ||
		strings.HasPrefix(lexeme, "/*") && strings.HasSuffix(lexeme, "*/")
}

// take adds a line, and returns the commands and queries that it ends.
func (s *shell) take(line string) (statements []string) {
	if command := strings.Trim(line, " \t;"); s.pending == "" && strings.HasPrefix(command, `\`) {
		return []string{command}
	}
	if s.pending != "" && !strings.Contains(line, ";") && !strings.Contains(line, "*/") {
		s.pending += line + "\n"
		return nil
	}
	text, start, filled := s.pending+line+"\n", 0, false
	for _, at := range lexeme.FindAllStringIndex(text, -1) {
		if found := text[at[0]:at[1]]; found != ";" {
			filled = filled || !isComment(found)
			continue
		}
		if filled {
			statements = append(statements, strings.TrimSpace(text[start:at[1]]))
		}
		start, filled = at[1], false
	}
	if s.pending = ""; filled {
		s.pending = text[start:]
	}
	return statements
}

func (s *shell) execute(ctx context.Context, statement string) error {
	command, name, _ := strings.Cut(statement, " ")
	if strings.HasPrefix(command, `\`) && command != `\d` {
		s.cli.note(shellHelp)
		return nil
	}
	return s.cli.attached(ctx, func(server control.Client) error {
		if command == `\d` {
			return s.cli.describe(ctx, server, s.format, strings.TrimSpace(name))
		}
		return printRows(ctx, s.cli, server, s.format, control.Query, control.QueryRequest{SQL: statement, Stale: s.stale})
	})
}
