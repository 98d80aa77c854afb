package load

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"example.com/sluice/internal/change"
	"example.com/sluice/internal/erasure"
	"example.com/sluice/internal/kafka"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
	"example.com/sluice/topics"
)

// Source is a captured database.
type Source struct {
	Name string
	// History names the tables, without their dataset, that also get the table that HistoryOf defines.
	History []string
	// PII lists, as TABLE.COLUMN, the keys that no cause of a hold may show.
	PII []string
	// KeepCuts is how long cuts stay in Kafka, if they have been applied by then. Zero is for ever.
	KeepCuts time.Duration
	// Layouts has tables and histories by their names, without the dataset.
	Layouts map[string]Layout
	// MaxTables, unless 0, is how many tables the warehouse lets one commit write.
	MaxTables int
	// SplitCommits accepts that readers see half a transaction where it does not fit into one commit.
	SplitCommits bool
	// Erasure has, by the tables' names, the columns by which erased subjects are left out of their histories.
	Erasure map[string]erasure.Columns
	// Scrubber tells what has to go when the cuts hide more. Without one, nothing does.
	Scrubber change.Scrubber `json:"-"`
}

// RunSource loads a captured source's tables, cut by cut, until ctx ends. It then finishes the commit in
// hand and returns nil. After an error it may be run again.
func RunSource(ctx context.Context, config Config, source Source) error {
	err := run(ctx, config, warehouse.SourceWriter(source.Name), func(ctx context.Context, w *writer) (unit, error) {
		return openSource(ctx, w, source)
	})
	if err != nil {
		return fmt.Errorf("load source %s: %w", source.Name, err)
	}
	return nil
}

type source struct {
	*writer
	name     string
	journal  *kafka.Journal
	watch    *kafka.JournalReader // only tells when there is more
	decoder  *change.Decoder
	progress sourceProgress
	targets  map[table.Name]*target // the tables that have been ensured
	// maxRecords and maxCuts limit what one commit takes, unless it is a single cut.
	maxRecords   int64
	maxCuts      int
	maxTables    int
	splitCommits bool
	scrubber     change.Scrubber

	history        []string
	historyChecked bool

	keepCuts time.Duration
	trimmed  time.Time
	layouts  map[string]Layout
	// misfits holds the tables whose layouts have been warned of.
	misfits map[table.Name]bool
	// absences is that of the cut from which the stale tables have their causes.
	absences string
	// retries has the times at which the tables with faults are tried again.
	retries map[table.Name]time.Time
	// refusals has the holds that the last commit has called for.
	refusals map[table.Name]error
	pii      []string
	// scrubbed has the entries by which each held table has been scrubbed.
	scrubbed map[table.Name]*change.Hiding
}

// firstRecords limits the first commit, which shows how large the source's rows are.
const firstRecords = 5000

func openSource(ctx context.Context, w *writer, spec Source) (*source, error) {
	name := spec.Name
	s := &source{
		writer: w, name: name, journal: w.Kafka.Journal(topics.Cuts.Topic(name)), decoder: change.NewDecoder(w.Registry),
		targets: map[table.Name]*target{}, maxRecords: firstRecords, maxCuts: math.MaxInt, history: spec.History, pii: spec.PII, keepCuts: spec.KeepCuts,
		layouts: spec.Layouts, misfits: map[table.Name]bool{}, scrubbed: map[table.Name]*change.Hiding{}, retries: map[table.Name]time.Time{},
		maxTables: spec.MaxTables, splitCommits: spec.SplitCommits, scrubber: spec.Scrubber, refusals: map[table.Name]error{},
	}
	for laid, layout := range spec.Layouts {
		if layout.Expire > 0 {
			w.expiries = append(w.expiries, expiry{table: table.Name{Dataset: name, Table: laid}, age: layout.Expire})
		}
	}
	var err error
	if s.progress, err = readProgress[sourceProgress](w.state); err != nil {
		return nil, err
	}
	if s.progress.Histories == nil {
		s.progress.Histories = map[table.Name]historyProgress{}
	}
	if err := s.tidy(ctx); err != nil {
		return nil, err
	}
	if err := s.sweep(ctx); err != nil {
		return nil, err
	}
	if err := s.layOutTables(ctx); err != nil {
		return nil, err
	}
	if err := s.journal.Ensure(ctx); err != nil {
		return nil, err
	}
	if err := s.markStale(ctx); err != nil {
		return nil, err
	}
	extent, err := s.Kafka.Extent(ctx, topics.Cuts.Name(name))
	if err != nil {
		return nil, err
	}
	if extent.ID != s.progress.CutsID {
		s.startOver(extent.ID)
		s.progress.Next = extent.Start[0]
	}
	if err := s.erase(ctx, spec.Erasure); err != nil {
		return nil, err
	}
	if s.watch, err = s.journal.Follow(extent.ID, extent.End[0]); err != nil {
		return nil, err
	}
	return s, nil
}

// startOver follows a new journal. Nothing is lost with the old one: capture, which resumes from the
// journal too, begins a new one with a snapshot of every table.
func (s *source) startOver(cutsID string) {
	if s.progress.CutsID != "" {
		s.Logger.Warn("Kafka has lost the source's cuts; its tables stay as they are until new snapshots replace them", "source", s.name)
	}
	tables := map[table.Name]tableProgress{}
	for name, p := range s.progress.Tables {
		tables[name] = tableProgress{Live: p.Live, Frozen: true, Abandoned: true, Held: p.Held}
	}
	s.progress = sourceProgress{
		Version: progressVersion, CutsID: cutsID, Tables: tables,
		Histories: s.progress.Histories, Hiding: s.progress.Hiding, Unswept: s.progress.Unswept,
	}
}

func (s *source) close() { s.watch.Close() }

func (s *source) await(_, wait context.Context) (bool, error) {
	for s.watch.Next() <= s.progress.Next {
		if _, err := s.watch.Poll(wait); err != nil {
			return false, unlessEnded(wait, withCutsRemedy(err))
		}
	}
	return true, nil
}

func (s *source) catchUp(ctx, stop context.Context) error {
	extent, err := s.Kafka.Extent(ctx, topics.Cuts.Name(s.name))
	if err != nil {
		return withCutsRemedy(err)
	}
	end := extent.End[0]
	if extent.ID != s.progress.CutsID || end < s.progress.Next {
		gap := &kafka.GapError{Topic: s.Kafka.Name(topics.Cuts.Name(s.name)), Offset: s.progress.Next, Recreated: extent.ID != s.progress.CutsID}
		return withCutsRemedy(gap)
	}
	if err := s.Kafka.Confirm(ctx, topics.Cuts.Name(s.name), extent.ID, kafka.Marks{0: s.progress.Mark}); err != nil {
		return withCutsRemedy(err)
	}
	for s.progress.Next < end && stop.Err() == nil && !s.unbudgeted {
		st, err := s.nextStep(ctx, end)
		if err != nil {
			return withCutsRemedy(err)
		}
		if st.cuts == 0 {
			s.progress.Next = end
			break
		}
		err = s.apply(ctx, st)
		_, held := errors.AsType[*hold](err)
		if (held || errors.Is(err, warehouse.ErrTooLarge)) && st.cuts > 1 && s.progress.Split.Until == 0 {
			s.maxCuts = st.cuts / 2 // close in on the faulty cut, so that all before it are applied
		} else if err != nil {
			return err
		} else if s.progress.Next < end {
			s.passBacklog(ctx, stop)
		}
	}
	s.maxCuts = math.MaxInt
	return s.trimCuts(ctx)
}

// step is consecutive cuts that can be applied as one: they share an epoch, and their tables differ only
// in how far they have come. A snapshot can begin at the first, and end at the last.
type step struct {
	first, last change.Cut
	cuts        int
	next        int64 // the offset after the last cut
	mark        kafka.Mark
}

func (s *source) nextStep(ctx context.Context, end int64) (step, error) {
	var st step
	resumed := s.progress.Split.Until != 0
	if resumed {
		end = s.progress.Split.Until
	}
	for entry, err := range s.journal.Entries(ctx, s.progress.Next, end) {
		if err != nil {
			return step{}, err
		}
		cut, err := change.ParseCut(entry.Value)
		if err != nil {
			return step{}, fmt.Errorf("topic %s, offset %d: %w", s.Kafka.Name(topics.Cuts.Name(s.name)), entry.Offset, err)
		}
		if st.cuts == 0 {
			st.first = cut
		} else if !resumed && (st.cuts >= s.maxCuts || !alike(st.first, cut) || records(st.first, cut) > s.maxRecords || s.tooWide(cut)) {
			break
		}
		st.last, st.next, st.mark = cut, entry.Offset+1, entry.Mark
		if st.cuts++; slices.ContainsFunc(cut.Tables, s.reveals) {
			break
		}
	}
	return st, nil
}

// reveals reports whether a cut's table has finished a snapshot that readers cannot see yet.
func (s *source) reveals(t change.Table) bool {
	p := s.progress.Tables[t.Name]
	return !t.Snapshot.InProgress && (p.Snapshot != t.Snapshot.ID || p.Hidden && !p.Abandoned) && !s.rests(t)
}

func alike(a, b change.Cut) bool {
	return a.Epoch == b.Epoch && a.Position.History == b.Position.History && a.Hiding.Equal(b.Hiding) &&
		slices.EqualFunc(a.Tables, b.Tables, func(s, t change.Table) bool {
			return s.Name == t.Name && s.Snapshot.ID == t.Snapshot.ID && s.SchemaID == t.SchemaID && s.Hold() == t.Hold()
		})
}

// records counts those between two cuts that are alike.
func records(from, to change.Cut) int64 {
	var n int64
	for i, t := range to.Tables {
		n += distance(from.Tables[i].Ends, t.Ends)
	}
	return n
}
