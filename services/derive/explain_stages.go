package derive

import (
	"fmt"
	"slices"
	"strings"

	"example.com/sluice/internal/control"
	"example.com/sluice/internal/sql/trace"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// byStage explains a model that has neither windows nor strategy append.
func (e *explainer) byStage() {
	st := e.staged()
	followed := slices.DeleteFunc(slices.Clone(e.Inputs), func(name table.Name) bool { return !st.follows(name) })
	switch {
	case len(followed) == 0 && len(st.states()) == 0:
		e.whole("no input's changes can be followed")
		e.Explanation.Inputs = nil
	case len(followed) < len(e.Inputs):
		e.Explanation.Updates = partlyIncrementally
	default:
		e.Explanation.Updates = incrementally
	}
	for _, input := range e.Inputs {
		effect := e.effectOn(st, input)
		if e.ages(input) {
			effect += "; a row that crosses a bound in time counts as changed"
		}
		e.effect(input, effect)
	}
	if e.Explanation.Updates == inFull {
		return
	}

	e.Explanation.How = "each run " + describe(st.stages[0])
	if len(st.stages) > 1 {
		e.Explanation.How = fmt.Sprintf("each run passes the changes through %d stages", len(st.stages))
	}
	changes := trace.Changes{Tables: map[table.Name]trace.Change{}, Hopeful: true}
	for _, name := range followed {
		changes.Tables[name] = trace.Change{}
	}
	for i, stage := range st.stages {
		e.Explanation.Stages = append(e.Explanation.Stages, control.Stage{
			Table: stage.Table.Name, Method: string(stage.Method), How: describe(stage), Reads: stage.Query.Tables(),
			Key: stage.Table.Key, Columns: stage.Table.Schema.Names(),
		})
		label := fmt.Sprintf("stage %d: ", i+1)
		e.show(label+"all its rows", stage.Query)
		if write, _ := stage.Update(changes); write.Scope.Keys != nil {
			e.show(label+"what the changes reach, which becomes "+warehouse.ScopeTable.String(), write.Scope.Keys)
			e.show(label+"the rows that replace "+warehouse.OldRowsTable.String(), write.Rows)
		} else if stage.Method == trace.ByTop && write.Rows != nil {
			e.show(label+"its rows after the changes", write.Rows)
		}
		changes.Tables[stage.Table.Name] = trace.Change{}
	}
}

// describe says what a stage does in a run.
func describe(stage *trace.Stage) string {
	switch stage.Method {
	case trace.ByRows:
		return "computes the rows that the changes add and remove"
	case trace.BySums:
		return "adds the changes to each group's counts, sums and extremes"
	case trace.ByTop:
		return "merges the changes with the first rows, and computes those again if too few are left"
	case trace.ByKeys:
		how := "recomputes the values of " + strings.Join(stage.Keys.Columns, ", ") + " that the changes touch"
		if lost := slices.DeleteFunc(stage.Query.Tables(), stage.Follows); len(lost) > 0 {
			how += ", or all its rows (whole) after a change in " + joinNames(lost)
		}
		return how
	default:
		return "computes all its rows again"
	}
}

// effectOn says what a change in an input leads to in the stages that read it.
func (e *explainer) effectOn(st staging, input table.Name) string {
	var effects []string
	for i, stage := range st.stages {
		if !slices.Contains(stage.Query.Tables(), input) {
			continue
		}
		var effect string
		if stage.Keys != nil {
			effect = keysEffect(stage.Keys.Inputs[slices.IndexFunc(stage.Keys.Inputs, func(in trace.KeyInput) bool { return in.Table == input })])
		} else {
			effect = e.signedEffect(stage, input)
		}
		if len(st.stages) > 1 {
			effect = fmt.Sprintf("in stage %d, %s", i+1, effect)
		}
		effects = append(effects, effect)
	}
	if len(effects) == 0 {
		return "the result does not depend on it"
	}
	if !st.follows(input) && !strings.Contains(strings.Join(effects, ""), recomputesAll) {
		effects = append(effects, "where that changes the state that another stage reads, "+recomputesAll)
	}
	return strings.Join(effects, "; ")
}

// signedEffect names the tables that a stage searches besides the changes, as for a join or a lost MAX.
func (e *explainer) signedEffect(stage *trace.Stage, name table.Name) string {
	input, _ := e.graph.Input(name)
	change := trace.Change{Grew: input.AppendOnly && !e.ages(name)}
	write, _ := stage.Update(trace.Changes{Tables: map[table.Name]trace.Change{name: change}, Hopeful: true})
	read := write.Rows.Tables()
	if write.Scope.Keys != nil {
		read = append(read, write.Scope.Keys.Tables()...)
	}
	searched := slices.DeleteFunc(stage.Query.Tables(), func(name table.Name) bool { return !slices.Contains(read, name) })
	if len(searched) == 0 {
		return "only its changed rows are read"
	}
	return "its changed rows are read, and a run may search " + joinNames(searched) + " for the rows that they join or are grouped with"
}

func keysEffect(input trace.KeyInput) string {
	switch {
	case !input.Traced:
		return recomputesAll + ": " + input.How
	case input.Restricted:
		return input.How
	default:
		return input.How + "; every run reads the whole table"
	}
}
