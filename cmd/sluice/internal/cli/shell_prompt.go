package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/term"
)

var errInterrupted = errors.New("interrupted")

// prompt reads lines from a terminal, which is raw only meanwhile.
type prompt struct {
	in      *os.File
	out     io.Writer
	history *history
	editor  *term.Terminal
	// interrupted tells Ctrl-C from Ctrl-D, which the editor reports alike.
	interrupted bool
}

func newPrompt(in *os.File, out io.Writer, h *history) *prompt {
	p := &prompt{in: in, out: out, history: h}
	p.reset()
	return p
}

func (p *prompt) reset() {
	p.editor, p.interrupted = term.NewTerminal(p, ""), false
	p.editor.History = p.history
}

func (p *prompt) Read(data []byte) (int, error) {
	const ctrlC = 3
	n, err := p.in.Read(data)
	p.interrupted = p.interrupted || slices.Contains(data[:n], ctrlC)
	return n, err
}

func (p *prompt) Write(data []byte) (int, error) { return p.out.Write(data) }

func (p *prompt) read(continues bool) (string, error) {
	fd := int(p.in.Fd())
	state, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	if width, height, err := term.GetSize(fd); err == nil && width > 0 {
		_ = p.editor.SetSize(width, height) // a terminal that cannot be written fails the read
	}
	if p.editor.SetPrompt("sluice> "); continues {
		p.editor.SetPrompt("     -> ")
	}
	line, err := p.editor.ReadLine()
	if errors.Is(err, io.EOF) {
		fmt.Fprint(p.out, "\r\n")
	}
	if errors.Is(err, io.EOF) && p.interrupted {
		p.reset()
		err = errInterrupted
	}
	restoreErr := term.Restore(fd, state)
	return line, cmp.Or(err, restoreErr)
}

const maxHistory = 1000

// history has the queries that were typed, each on one line. It implements term.History.
type history struct {
	// file is empty if they cannot be kept.
	file    string
	entries []string
}

// openHistory gives an empty one if there is none to read.
func openHistory() *history {
	h := &history{}
	if dir, err := os.UserCacheDir(); err == nil && os.MkdirAll(filepath.Join(dir, "sluice"), 0o700) == nil {
		h.file = filepath.Join(dir, "sluice", "history")
		text, _ := os.ReadFile(h.file)
		h.entries = strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	}
	return h
}

// remember adds a whole statement, without the comments that would swallow the rest of its one line.
func (h *history) remember(statement string) {
	statement = lexeme.ReplaceAllStringFunc(statement, func(found string) string {
		if isComment(found) {
			return " "
		}
		return strings.ReplaceAll(found, "\n", `\n`)
	})
	line := strings.TrimSpace(strings.NewReplacer("\n", " ", "\t", " ").Replace(statement))
	h.entries = slices.Compact(append(h.entries, line))
	if h.entries = h.entries[max(len(h.entries)-maxHistory, 0):]; h.file != "" {
		_ = os.WriteFile(h.file, []byte(strings.Join(h.entries, "\n")+"\n"), 0o600) // the shell works without
	}
}

// Add ignores single lines; see remember.
func (*history) Add(string) {}

func (h *history) Len() int { return len(h.entries) }

func (h *history) At(back int) string { return h.entries[len(h.entries)-1-back] }
