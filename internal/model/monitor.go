package model

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// Monitor is a check that holds nothing back: one that only warns, one on the age of rows, or one on a view or a loaded
// table. It is kept as a model of its own, so its cost follows the change. That model's only column has each offending
// row as JSON, or for [NewestRow], the newest time.
type Monitor struct {
	// Of is the table that is checked.
	Of   table.Name
	Name string
	CheckSpec
}

// MonitorColumn is the name of that column.
const MonitorColumn = "finding"

// monitorSchedule is for a monitor that no change would run.
func monitorSchedule() *Schedule {
	schedule, _ := ParseSchedule("@hourly", time.UTC) // which is valid
	return schedule
}

// monitorInput adds the monitors of a table that no model builds.
func (c *compiler) monitorInput(input Input) {
	if len(input.Checks) == 0 || input.Schema == nil {
		return
	}
	u := &unit{Spec: &Spec{Name: input.Name, Checks: input.Checks, Origin: input.Origin}}
	u.state = c.needForChecks(u)
	c.buildChecks(u, &Model{Spec: u.Spec, Table: warehouse.Table{Name: input.Name, Schema: input.Schema.Visible(), Key: input.Key}, PII: input.PII})
	c.faults = append(c.faults, u.faults...)
}

// reportsOnly says whether a check is kept by a monitor.
func (c *compiler) reportsOnly(u *unit, check CheckSpec) bool {
	return check.Warns || check.Kind == NewestRow || u.Strategy == View || c.units[u.Name] != u
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// addMonitor compiles the model of a check whose query, with its views as tables, is sound.
func (c *compiler) addMonitor(u *unit, check CheckSpec, name string, query *sql.Query) {
	const longest = 40
	slug := strings.Trim(notInName.ReplaceAllString(strings.ToLower(name), "_"), "_")
	spec := &Spec{
		Name: table.Name{
			Dataset: warehouse.ChecksDataset, Table: fmt.Sprintf("%s__%s__%.*s_%.6s", u.Name.Dataset, u.Name.Table, longest, slug, digest(name)),
		},
		Description: "What check " + name + " finds in " + u.Name.String(), Owner: u.Owner, Strategy: Replace, Lag: max(u.Lag, time.Second),
		Origin: Origin{File: u.Origin.File, Places: map[string]fault.Position{"query": u.Origin.At(check.Path)}},
		Query:  fmt.Sprintf("SELECT TO_JSON_STRING(%srow) AS %s FROM (\n%s\n) AS %[1]srow", table.HiddenPrefix, MonitorColumn, spell(query)),
	}
	if check.Kind == NewestRow {
		spec.Query = spell(query)
	}
	monitor := &unit{Spec: spec, monitor: &Monitor{Of: u.Name, Name: name, CheckSpec: check}}
	c.units[spec.Name] = monitor
	c.visit(monitor)
	c.faults = append(c.faults, monitor.faults.Errors()...)
}

// newest returns the query of a [NewestRow] check, or nil after reporting why it cannot.
func (c *compiler) newest(u *unit, m *Model, path, name string) *sql.Query {
	column, ok := u.resolver(m.Table.Schema).column(path, name)
	if !ok {
		return nil
	}
	if !isTime(column.Type) {
		u.faults.Addf(u.Origin.At(path), "column %q is %s; newest_row needs a DATE, DATETIME or TIMESTAMP", column.Name, column.Type)
		return nil
	}
	return c.analyze(u, path, fmt.Sprintf("SELECT CAST(MAX(%s) AS TIMESTAMP) AS %s FROM %s", sql.Ident(column.Name), MonitorColumn, sql.From(u.Name)))
}
