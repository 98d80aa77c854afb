package model

import (
	"slices"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/sql/trace"
)

// checkTiming applies the rules on when a model runs. query is nil if it could not be analysed.
func (c *compiler) checkTiming(u *unit, query *sql.Query) {
	if u.Strategy == View {
		if u.windowed() {
			u.faults.Addf(u.paramAt("query", u.Query, u.outline.Params[0]), "a view has no windows; filter by them in the model that reads it")
		}
		return
	}
	if !u.windowed() && len(u.outline.Params) == 0 {
		for key, given := range map[string]bool{
			"window": !u.Window.IsZero(), "start": !u.Start.IsZero(), "lateness": u.Lateness != nil, "as_of_run": len(u.AsOfRun) > 0,
		} {
			if given {
				u.faults.Addf(u.Origin.At(key), "%s has no effect, because the query uses neither @window_start nor @window_end; "+
					"filter its input by them, or remove %[1]s", key)
			}
		}
	}
	read := sql.Each(u.outline.Tables, func(m sql.Mention) string { return m.Name.String() })
	for i, name := range u.AsOfRun {
		if !slices.Contains(read, name.String()) {
			u.faults.Addf(u.Origin.At(item("as_of_run", i)), "the query does not read %s%s", name, fault.Hint(name.String(), read))
		}
	}
	if u.Schedule != nil {
		if u.Lag != 0 {
			u.faults.Warnf(u.Origin.At("lag"), "lag has no effect on a model with a schedule; remove one of them")
		}
		return
	}
	const remedy = `add one, such as schedule: "0 * * * *"`
	external := slices.IndexFunc(u.outline.Tables, func(m sql.Mention) bool { return c.graph.inputs[m.Name].Kind == ExternalInput })
	switch {
	case u.monitor != nil && (external >= 0 || query != nil && query.ReadsClock() && !u.followsClock(query)):
		u.Schedule = monitorSchedule()
	case u.windowed():
		name := WindowStart
		if !slices.Contains(u.outline.Params, name) {
			name = WindowEnd
		}
		u.faults.Addf(u.paramAt("query", u.Query, name), "@%s needs a schedule, whose ticks end the windows; %s", name, remedy)
	case external >= 0:
		mention := u.outline.Tables[external]
		u.faults.Addf(u.Origin.Within("query", mention.Offset), "Sluice cannot see changes to the external table %s, so this model needs a schedule; %s",
			mention.Name, remedy)
	case query != nil && query.ReadsClock() && !u.followsClock(query):
		offset := 0
		if len(query.Layout.Clocks) > 0 && query.Text == u.Query {
			offset = query.Layout.Clocks[0].Span.Start
		}
		u.faults.Addf(u.Origin.Within("query", offset), "this model needs a schedule, because Sluice cannot tell "+
			"when the clock changes its result; %s, or only compare a table's times with the clock, "+
			"as in ts > CURRENT_TIMESTAMP() - INTERVAL 5 MINUTE, under strategy merge or replace", remedy)
	}
}

// followsClock reports whether the query changes with time only when a row crosses a bound.
func (u *unit) followsClock(query *sql.Query) bool {
	return !u.windowed() && u.Strategy != Append && query.ReadsClock() && trace.Time(query) != nil
}
