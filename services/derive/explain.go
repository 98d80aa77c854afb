package derive

import (
	"fmt"
	"slices"
	"time"

	"example.com/sluice/internal/control"
	"example.com/sluice/internal/model"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/sql/render"
	"example.com/sluice/internal/sql/trace"
	"example.com/sluice/internal/table"
)

const (
	incrementally       = "incrementally"
	partlyIncrementally = "partly incrementally"
	inFull              = "in full"

	recomputesAll = "everything is recomputed"
)

// Explain needs only the model's definition. The SQL shows 0 for the versions that a run reads the feeds from, and
// the first second of 1970 for the time since the last run.
func Explain(graph *model.Graph, m *model.Model) (control.Explanation, error) {
	e := explainer{standing: standing{plan: newPlan(graph, m)}, graph: graph}
	e.Explanation = control.Explanation{Model: e.name, Updates: inFull, Runs: e.trigger()}
	switch {
	case m.IsView():
		e.Explanation.Updates, e.Explanation.Runs = "with its readers", "when it is read"
		e.Explanation.How = "it stores nothing, and the models that read it trace their changes through it"
		e.Explanation.SQL = []control.Statement{{Purpose: "the view", Text: m.Query.Text}}
	case m.Spec.Seed != nil:
		e.Explanation.Updates, e.Explanation.Runs = "from its file", "when the file changes"
		e.Explanation.How = "each run writes only the rows that differ from the file's"
	case m.Windowed:
		e.byWindow()
	case e.volatile != "":
		e.whole(e.volatile)
	case m.Spec.Strategy == model.Append:
		e.byRow()
	default:
		e.byStage()
	}
	return e.Explanation, e.err
}

type explainer struct {
	standing
	graph       *model.Graph
	Explanation control.Explanation
	err         error
}

func (p *plan) trigger() string {
	switch schedule := p.Spec.Schedule; {
	case p.Windowed:
		return fmt.Sprintf("on the schedule %q (%s), once its inputs are complete up to the window's end", schedule, schedule.Location())
	case schedule != nil:
		return fmt.Sprintf("on the schedule %q (%s)", schedule, schedule.Location())
	}
	when := "when an input changes"
	if p.followsClock() {
		when += " or a row crosses a bound in time"
	}
	if p.Spec.Lag > 0 {
		when += ", at most once in " + p.Spec.Lag.String()
	}
	return when
}

func (e *explainer) effect(input table.Name, effect string) {
	e.Explanation.Inputs = append(e.Explanation.Inputs, control.Effect{Table: input, Effect: effect})
}

func (e *explainer) show(purpose string, q *sql.Query) {
	text, err := render.Readable(e.timed.Bind(q, trace.Passage{Then: time.Unix(0, 0), Now: time.Unix(1, 0)}))
	if err != nil {
		e.err = fmt.Errorf("spell the SQL of %s: %w", e.name, err)
	}
	e.Explanation.SQL = append(e.Explanation.SQL, control.Statement{Purpose: purpose, Text: text})
}

func (e *explainer) whole(because string) {
	e.Explanation.How = "each run computes the whole query and writes only the rows that differ, because " + because
	for _, input := range e.Inputs {
		e.effect(input, recomputesAll)
	}
	e.Explanation.SQL = []control.Statement{{Purpose: "the table", Text: e.Query.Text}}
}

func (e *explainer) byRow() {
	e.Explanation.Updates, e.Explanation.How = incrementally, "each run computes the query on the new input rows, and appends the result"
	for _, input := range e.Inputs {
		e.effect(input, "its new rows are read")
	}
	e.show("the rows to append", e.appended())
}

func (e *explainer) byWindow() {
	e.Explanation.Updates, e.Explanation.How = incrementally, "each run computes the windows that are due, or that late changes reach"
	if !e.keepsWindows() {
		e.Explanation.How = "each run computes the newest window, when it is due or a late change reaches it, and writes only the rows that differ"
	}
	for _, input := range e.windows().Inputs {
		e.effect(input.Table, e.reopened(input.Table)+": "+input.How)
	}
	e.Explanation.SQL = []control.Statement{{Purpose: "each window", Text: e.Query.Text}}
}

// reopened says which windows a change to an input runs again.
func (e *explainer) reopened(name table.Name) string {
	switch {
	case !slices.Contains(e.watched(), name):
		return "no past window runs again"
	case !e.followsUnbounded(name):
		return "the windows that read the row run again"
	}
	if _, placed := e.windows().Partners(e.changes([]table.Name{name})); placed {
		return "the windows of the rows that it joins run again"
	}
	return "every window runs again"
}
