package campaign

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"example.com/sluice/internal/sluicetest"
	"example.com/sluice/internal/testenv"
)

// mountDisk makes a folder that is a disk of its own until the test ends.
func mountDisk(t testing.TB, folder string, megabytes int) {
	must(t, os.Mkdir(folder, 0o700))
	must(t, syscall.Mount("tmpfs", folder, "tmpfs", 0, fmt.Sprintf("size=%dm,mode=700", megabytes)))
	t.Cleanup(func() { must(t, syscall.Unmount(folder, syscall.MNT_DETACH)) })
}

// The campaign's disk is so full that DuckDB cannot log a commit. This one has room for the log, but not for the
// checkpoint that follows, after which DuckDB refuses all work until its file is opened again.
func TestADiskThatFillsDuringACheckpoint(t *testing.T) {
	t.Parallel()
	project := sluicetest.New(t, nil)
	project.UseKafka()
	project.Write("topics/notes.yaml", "schema: note.avsc")
	project.Write("schemas/note.avsc", `{"type": "record", "name": "Note", "fields": [{"name": "text", "type": "string"}]}`)
	p := &process{t: t, name: "sluice", roles: []string{"ingest", "load"}, project: project, log: newLog(t, "sluice")}
	mountDisk(t, p.dataFolder(), 4)
	p.start()
	t.Cleanup(p.kill)
	testenv.Eventually(t, func() error {
		if p.logged("Sluice is up") == 0 {
			return errors.New("it is not up")
		}
		return nil
	})

	const batch = 800 // which is too small to wait on the disk
	rows := 0
	for p.logged("opened again") == 0 {
		var lines strings.Builder
		for range batch {
			noise := make([]byte, 500)
			rand.Read(noise)
			fmt.Fprintf(&lines, "{\"text\": \"%x\"}\n", noise)
		}
		project.Write("notes.jsonl", lines.String())
		project.Run("publish", "notes", "notes.jsonl")
		rows += batch
		testenv.Eventually(t, func() error {
			if p.logged("opened again") > 0 {
				return nil
			}
			return project.Prints([]string{"query", "SELECT COUNT(*) FROM events.notes"}, fmt.Sprint(rows))
		})
	}
	must(t, syscall.Mount("", p.dataFolder(), "", syscall.MS_REMOUNT, "size=200m"))
	project.Run("publish", "notes", "notes.jsonl")
	testenv.Eventually(t, func() error {
		return project.Prints([]string{"query", "SELECT COUNT(*), COUNT(DISTINCT text) FROM events.notes"}, fmt.Sprint(rows+batch, ",", rows))
	})
	if p.exits.Load() > 0 {
		t.Error("the process had to be started again")
	}
}
