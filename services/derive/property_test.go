package derive_test

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/sluice/internal/model"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/sql/sqltest"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/internal/warehouse"
	"example.com/sluice/services/derive"
)

var (
	propertyCases = flag.Int("cases", 40, "how many random models TestModelsEqualTheirQueries tries")
	propertySeed  = flag.Uint64("seed", 1, "the seed of its first project")
)

// modelsPerTrial share a warehouse and its sources, which would otherwise take most of the time.
const modelsPerTrial = 10

// TestModelsEqualTheirQueries runs random projects under random changes and faults. Whenever the service
// has caught up, each table must equal its query, and a traceable model must not have run in full without cause.
func TestModelsEqualTheirQueries(t *testing.T) {
	testenv.NotQuick(t)
	seen := &tally{counts: map[string]int{}}
	t.Run("seed", func(t *testing.T) {
		for i := range uint64((*propertyCases + modelsPerTrial - 1) / modelsPerTrial) {
			seed := *propertySeed + i
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				newTrial(t, seed, seen).run()
			})
		}
	})
	seen.counts["parts read in place of tables"] = int(partsRead.Load())
	for _, what := range slices.Sorted(maps.Keys(seen.counts)) {
		t.Logf("%7d %s", seen.counts[what], what)
	}
	if seen.counts["models"] >= 40 && (seen.counts["incremental runs"] == 0 || seen.counts["window runs"] == 0 || seen.counts["faults"] == 0 || partsRead.Load() == 0) {
		t.Errorf("the cases exercised too little: %v", seen.counts)
	}
}

type tally struct {
	sync.Mutex
	counts map[string]int
}

func (t *tally) add(what string) {
	t.Lock()
	defer t.Unlock()
	t.counts[what]++
}

// trial is one project and its history.
type trial struct {
	*testing.T
	*trialWorld
	rand   *rand.Rand
	seen   *tally
	models []sqltest.Model
	// held has each table's rows as last compared.
	held map[table.Name][]string
}

func newTrial(t *testing.T, seed uint64, seen *tally) *trial {
	c := &trial{T: t, rand: rand.New(rand.NewPCG(seed, 1)), seen: seen, held: map[table.Name][]string{}}
	generator := sqltest.New(seed)
	for range modelsPerTrial {
		m := generator.Keyed
		switch draw := c.rand.IntN(100); {
		case draw < 10:
			m = generator.Windowed
		case draw < 25:
			m = generator.Keyless
		case draw < 65:
			m = generator.Summary
		}
		drawn := m()
		if c.chance(40) {
			drawn = generator.Disguise(drawn)
		}
		c.models = append(c.models, drawn)
		generator.Chain(drawn)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("repeat with -seed %d -cases 1; the models:", seed)
			for _, m := range c.models {
				t.Log("\n" + m.String())
			}
		}
	})
	c.trialWorld = newTrialWorld(t, generator, c.models, c.chance(10))
	c.viaGoogleSQL = seed%4 == 0
	if c.chance(20) {
		c.workers = 4 // which gives up a fixed order of events
	}
	return c
}

func (c *trial) chance(percent int) bool { return c.rand.IntN(100) < percent }

func (c *trial) run() {
	for round := range 3 {
		for range min(round, 1) * (1 + c.rand.IntN(2)) {
			c.changeSources()
		}
		if round == 1 {
			c.verify()
		}
		if c.chance(50) {
			c.runWithFaults()
		}
		if c.chance(20) {
			c.trim(c.chance(30))
		}
		c.restartWarehouse()
		if err := c.derive(c.Context(), c.warehouse); err != nil {
			c.Fatalf("round %d: %v", round, err)
		}
		c.compareTables(round)
	}
	c.verify()
	c.checkModes()
}

// verify runs while changes wait, and must find no difference in what they do not reach.
func (c *trial) verify() {
	for _, m := range c.models {
		d, err := derive.Verify(c.Context(), c.config(impatient{c.warehouse}), m.Name)
		switch {
		case err != nil && strings.Contains(err.Error(), "cannot be verified"):
		case err != nil || !d.None():
			c.Fatalf("verify %s: %+v, %v", m.Name, d, err)
		default:
			c.seen.add("models verified")
		}
	}
}

// impatient does not wait for a catalog to change, since nothing would change it.
type impatient struct{ warehouse.Warehouse }

func (w impatient) Catalog(ctx context.Context, after int64) (*warehouse.Catalog, error) {
	if after != 0 {
		return nil, context.DeadlineExceeded
	}
	return w.Warehouse.Catalog(ctx, 0)
}

// changeSources commits one transaction, which changes one or more sources. Some change most rows of them all,
// so that the two sides of a join gain and lose rows of the same key in one run.
func (c *trial) changeSources() {
	sources := slices.Clone(sqltest.Sources)
	c.rand.Shuffle(len(sources), func(i, j int) { sources[i], sources[j] = sources[j], sources[i] })
	changes := 4
	if c.chance(70) {
		sources, changes = sources[:1+c.rand.IntN(len(sources))], 1
	}
	for _, source := range sources {
		for range changes {
			c.generator.Change(source)
		}
	}
	c.load(sources, time.Duration(c.rand.IntN(24))*time.Hour)
}

func (c *trial) compareTables(round int) {
	complete := map[table.Name]time.Time{}
	for _, m := range c.graph.Models() {
		name, upTo := m.Table.Name, c.complete
		for _, input := range m.Inputs {
			if t, ok := complete[input]; ok && t.Before(upTo) {
				upTo = t
			}
		}
		var want []table.Row
		if m.Windowed {
			upTo = m.Spec.Schedule.Floor(upTo)
			want = c.windowsUpTo(m, upTo)
		} else {
			want = c.read(m.Query)
		}
		complete[name] = upTo
		got := sqltest.Spell(c.read(sql.Select(name, m.Table.Schema)))
		if want := sqltest.Spell(want); !slices.Equal(got, want) {
			c.Fatalf("round %d: %s holds\n%s\nand its query gives\n%s", round, name, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
		c.seen.add("comparisons")
		if !slices.Equal(got, c.held[name]) {
			c.seen.add("comparisons of a table that had changed")
		}
		c.held[name] = got
	}
}

// windowsUpTo computes a windowed model's table from every window, newest first.
func (c *trial) windowsUpTo(m *model.Model, last time.Time) []table.Row {
	var rows []table.Row
	taken := map[string]bool{}
	for end := last; end.After(sqltest.Earliest) && !m.Spec.StartOfWindow(end).Before(m.Spec.Start); end = m.Spec.Schedule.Prev(end) {
		params := map[string]table.Value{model.WindowStart: table.Instant(m.Spec.StartOfWindow(end)), model.WindowEnd: table.Instant(end)}
		for _, row := range c.read(m.Query.With(params)) {
			key := sqltest.SpellColumns(row, m.Query.Schema, m.Table.Key)
			if m.Spec.Strategy != model.Merge || !taken[key] {
				rows, taken[key] = append(rows, row), true
			}
		}
		if m.Spec.Strategy == model.Replace {
			break
		}
	}
	return rows
}

func (c *trial) checkModes() {
	runs := warehouse.Runs()
	logged := c.read(sql.Select(runs.Name, runs.Schema.Pick("model", "mode", "reason", "status", "method")))
	for _, m := range c.models {
		c.seen.add("models")
		if m.Traceable {
			c.seen.add("models that must be traced")
		}
		if explained := testenv.Value(derive.Explain(c.graph, c.graph.Model(m.Name))); m.Method != "" &&
			(m.Traceable && explained.Updates != "incrementally" || explained.Stages[0].Method != m.Method) {
			c.Errorf("%s updates %s, by %+v, and not by %s", m.Name, explained.Updates, explained.Stages, m.Method)
		}
		built := false
		for _, run := range logged {
			if run[0].Text() != m.Name.String() || run[3].Text() != "succeeded" {
				continue
			}
			mode, reason := run[1].Text(), run[2].Text()
			c.seen.add(mode + " runs")
			methods := strings.Split(run[4].Text(), ", ")
			for _, method := range methods {
				c.seen.add("stages run by " + method)
			}
			if m.Method != "" && m.Traceable && slices.Contains(methods, "keys") {
				c.Errorf("%s ran by %s, and not by %s", m.Name, methods, m.Method)
			}
			switch {
			case mode != "full" || !m.Traceable || c.overtrimmed && strings.Contains(reason, "trimmed"):
			case reason == "first build" && !built:
				built = true
			case m.Method == "top" && c.retried.counts[m.Name.String()] > 0: // the rows that it keeps were too few
				c.retried.counts[m.Name.String()]--
			default:
				c.Errorf("%s ran in full: %s", m.Name, reason)
			}
		}
	}
}
