package migrate

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/sluice/internal/migration"
)

// Report is how the work on a table stands, over all the runs that it has taken.
type Report struct {
	Work   migration.Work `json:"work"`
	Table  string         `json:"table"`
	Target string         `json:"target"`
	Share  string         `json:"share"`
	// Started is when its last run did, and Skipped says that this had nothing left to do.
	Started time.Time `json:"started"`
	Skipped bool      `json:"skipped,omitempty"`
	// Fraction is how much of its tokens it has been through, and Ended says that it has been through all.
	Fraction float64 `json:"fraction"`
	Ended    bool    `json:"ended"`
	Tally
	Stuck []Stuck `json:"stuck,omitempty"`
}

// Clean reports whether all was read, and all that was compared is equal.
func (r Report) Clean() bool { return r.Ended && r.Differing == 0 && len(r.Stuck) == 0 }

// Stuck is a range that could not be read.
type Stuck struct {
	Range
	// Cluster is "source" or "target", and Remedy the command to run on its nodes.
	Cluster string `json:"cluster"`
	Cause   string `json:"cause"`
	Remedy  string `json:"remedy"`
}

// Progress is a Report with the speed of the present run. Left is 0 until it is known.
type Progress struct {
	Report
	PerSecond float64
	Left      time.Duration
}

func (j *job) explain(r Range, heavy heavyError) *Stuck {
	t := j.from
	if heavy.side == j.theirs {
		t = j.to
	}
	return &Stuck{r, heavy.side.role, heavy.Error(), fmt.Sprintf("nodetool compact -st %d -et %d %s %s", r.Low, r.High, t.Keyspace, t.Name)}
}

func (j *job) report() Report {
	j.mu.Lock()
	defer j.mu.Unlock()
	return summarize(j.header, slices.Collect(maps.Values(j.spans)))
}

func summarize(r Report, spans []span) Report {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.Low, b.Low) })
	var all, left float64
	r.Ended = len(spans) > 0
	for _, s := range spans {
		r.add(s.Tally)
		if all += float64(s.width()); !s.Done {
			left, r.Ended = left+float64(Range{s.At, s.High}.width()), false
		}
		if s.Stuck != nil {
			r.Stuck = append(r.Stuck, *s.Stuck)
		}
	}
	r.Fraction = 1 - left/max(all, 1)
	return r
}

// findRound returns the id of the round in which the message service writes this very table to both clusters, or "".
func (j *job) findRound(ctx context.Context) (string, error) {
	k, err := j.target.keyspace(ctx, j.to.Keyspace)
	if err != nil || k == nil || k.table(migration.Table) == nil || !slices.Contains(migration.MessageTables, j.to.Name) {
		return "", err
	}
	rows, err := j.target.texts(ctx, "SELECT document FROM "+k.table(migration.Table).cql()+" WHERE round = ? AND name = ?", migration.Current, migration.Current)
	if err != nil || len(rows) == 0 {
		return "", err
	}
	var round migration.Round
	if err := json.Unmarshal([]byte(rows[0]), &round); err != nil || round.Format > migration.Format {
		return "", fmt.Errorf("the target's %s is in a format that this Sluice cannot read; upgrade Sluice", migration.Table)
	}
	if !slices.ContainsFunc(j.keyspace.tables, func(t *table) bool { return t.ID == round.From }) {
		return "", nil
	}
	return round.ID, nil
}

// prove tells the message service of the outcome. A sample proves nothing, unless it found a fault.
func (j *job) prove(ctx context.Context, r Report) error {
	if j.round == "" || j.Work == migration.Verify && j.Sample < 1 && r.Clean() {
		return nil
	}
	tokens := j.Share.tokens()
	proof := migration.Proof{Format: migration.Format, Work: j.Work, Table: j.to.Name, Low: tokens.Low, High: tokens.High, Clean: r.Clean(), At: time.Now()}
	document, err := json.Marshal(proof)
	if err != nil {
		return err
	}
	return j.target.exec(ctx, "INSERT INTO "+Quote(j.to.Keyspace)+"."+migration.Table+" (round, name, document) VALUES (?, ?, ?)", j.round, proof.Name(), document)
}
