package dbt

import (
	"slices"
	"strings"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/model"
	"example.com/sluice/internal/project"
)

// settle checks the project as it would be written, and takes out what has faults, until nothing has.
func (m *importer) settle() *model.Graph {
	for {
		files, own := m.ledger.others(m.existing), map[string]*file{}
		for _, f := range m.files {
			if _, kept := files[f.path]; !kept && !m.isLeftOut(f.node) {
				f.checks = slices.DeleteFunc(f.checks, func(c check) bool { return m.isLeftOut(c.node) })
				text, _ := f.render()
				files[f.path], own[f.path] = []byte(text), f
			}
		}
		p, faults := project.LoadFiles(files)
		graph, more := p.Compile(m.Analyzer)
		faults = slices.Concat(faults, more, p.CheckTests(graph)).Errors().Sorted()
		if !m.mend(faults, own) {
			for _, f := range faults {
				m.report.Notes = append(m.report.Notes, Remark{"file " + f.File, "it has a fault: " + f.Message})
			}
			return graph
		}
	}
}

// mend reports whether any of the faults was in the import's own files. It goes from their ends, so that lines keep their parts.
func (m *importer) mend(faults fault.List, own map[string]*file) (mended bool) {
	parts, done := map[*file][]part{}, map[*file][]part{}
	for _, found := range slices.Backward(faults) {
		f := own[found.File]
		if f == nil {
			continue
		}
		if mended = true; parts[f] == nil {
			_, parts[f] = f.render()
		}
		at := part{-1, -1, -1}
		if found.Line > 0 && found.Line <= len(parts[f]) {
			at = parts[f][found.Line-1]
		}
		if !slices.Contains(done[f], at) {
			done[f] = append(done[f], at)
			m.takeOut(f, at, found.Message)
		}
	}
	return mended
}

func (m *importer) takeOut(f *file, at part, why string) {
	isScheduled := slices.ContainsFunc(f.entries, func(e entry) bool { return e.key == "schedule" })
	switch {
	case at.check >= 0 && f.checks[at.check].node.Kind == "test":
		m.leaveOut(f.checks[at.check].node, why)
	case at.check >= 0:
		m.omit(f.checks[at.check].node, "the check "+f.checks[at.check].text, why)
		f.checks = slices.Delete(f.checks, at.check, at.check+1)
	case at.entry < 0 && strings.Contains(why, "needs a schedule") && !isScheduled:
		f.set("schedule", "@hourly")
		m.note(f.node, "it runs every hour, since it reads the clock or a table whose changes Sluice cannot see")
	case at.entry < 0 || f.entries[at.entry].needed:
		m.leaveOut(f.node, why)
	case at.item >= 0:
		e := &f.entries[at.entry]
		name, _, _ := strings.Cut(e.items[at.item], ":")
		m.omit(f.node, e.key+"."+name, strings.SplitN(why, "; choose from", 2)[0])
		e.items = slices.Delete(e.items, at.item, at.item+1)
	default:
		m.omit(f.node, f.entries[at.entry].key, why)
		f.entries[at.entry] = entry{}
	}
}
