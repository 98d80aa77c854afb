package stress

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"example.com/sluice/internal/sluicetest"
	"example.com/sluice/internal/testenv"
)

func wantRefused(b *testing.B, p *sluicetest.Project, cause string) {
	if _, err := p.Try("up", "--until-idle"); err == nil || !strings.Contains(err.Error(), cause) {
		b.Fatalf("want a refusal that says %q, got %v", cause, err)
	}
}

// BenchmarkSecondProject starts another installation on the same Kafka, with the same names.
func BenchmarkSecondProject(b *testing.B) {
	s := newSite(b)
	s.UseKafka()
	other := s.Sibling()
	elsewhere := database(b)
	s.exec(elsewhere, "CREATE TABLE beats (id bigint PRIMARY KEY, n bigint)")
	other.Write("sluice.yaml", strings.Replace(s.Read("sluice.yaml"), s.pulse.Config().ConnString(), elsewhere.Config().ConnString(), 1))
	s.start()
	s.stress(func() { wantRefused(b, other, "installation") })
}

// BenchmarkCopiedFolder starts a copy of the project, with its data.
func BenchmarkCopiedFolder(b *testing.B) {
	s := newSite(b)
	s.Project.Run("up", "--until-idle")
	other := sluicetest.New(b, nil)
	testenv.Must(b, os.RemoveAll(other.Dir))
	testenv.Must(b, os.CopyFS(other.Dir, os.DirFS(s.Dir)))
	s.start()
	s.stress(func() { wantRefused(b, other, "copy") })
}

// BenchmarkAnotherDatabase points a source at another database of its server, and then takes the snapshot that it asks for.
func BenchmarkAnotherDatabase(b *testing.B) {
	s := newSite(b)
	s.start()
	next := database(b)
	s.exec(next, "CREATE TABLE notes (id bigint PRIMARY KEY); INSERT INTO notes VALUES (7)")
	s.stress(func() {
		s.Write("sluice.yaml", strings.Replace(s.Read("sluice.yaml"), s.shop.Config().ConnString(), next.Config().ConnString(), 1))
		testenv.Eventually(b, func() error {
			if !strings.Contains(s.up.Log(), "sluice snapshot shop") {
				return errors.New("the log names no remedy")
			}
			return nil
		})
		s.Project.Run("snapshot", "shop")
		s.await("SELECT id FROM shop.notes", "7")
	})
}

// BenchmarkRemovedSource takes a source out of the project with no teardown.
func BenchmarkRemovedSource(b *testing.B) {
	s := newSite(b)
	s.start()
	s.stress(func() {
		s.Write("sluice.yaml", strings.Replace(s.Read("sluice.yaml"), fmt.Sprintf(", shop: {url: %q}", s.shop.Config().ConnString()), "", 1))
		testenv.Eventually(b, func() error {
			if status, _ := s.Try("status"); !strings.Contains(status, "replication slot") || !strings.Contains(status, "sluice teardown shop") {
				return fmt.Errorf("status names no slot and remedy:\n%s", status)
			}
			return nil
		})
	})
}
