package model

import (
	"errors"
	"time"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// DryRun asks the warehouse for the columns of a query's result.
type DryRun func(*sql.Query) (table.Schema, error)

// analyzeQuery resolves the unit's query. On BigQuery, a function that the analyzer lacks is left to the
// warehouse: the columns then come from a dry run, or offline from the model's schema, or else stay unknown.
func (c *compiler) analyzeQuery(u *unit) *sql.Query {
	query, err := c.analyzer.Analyze(u.Query, c.env())
	if err == nil {
		return query
	}
	located, _ := errors.AsType[*sql.Error](err)
	if located == nil || located.Untyped == nil || !c.onBigQuery {
		u.sqlFault("query", err)
		return nil
	}

	at, schema := u.Origin.Within("query", located.Offset), u.Schema
	if c.dryRun != nil {
		now := time.Now()
		window := map[string]table.Value{WindowStart: table.Instant(now.Add(-time.Hour)), WindowEnd: table.Instant(now)}
		if schema, err = c.dryRun(located.Untyped.With(window)); err != nil {
			u.faults.Addf(at, "%s. BigQuery was asked instead: %v", located.Message, err)
			return nil
		}
	}
	effect := "every run computes it in full"
	if u.windowed() {
		effect = "each change to an input reopens all of its windows"
	}
	u.faults.Warnf(at, "%s. BigQuery will check this query when the model is loaded, and %s", located.Message, effect)
	if schema == nil {
		u.state, u.awaitsDryRun = pending, true
		return nil
	}
	for i, column := range schema {
		if c.dryRun != nil && madeUpName.MatchString(column.Name) {
			u.faults.Addf(u.Origin.At("query"), "column %d has no name; add one with AS", i+1)
			return nil
		}
	}
	return located.Untyped.Typed(schema)
}
