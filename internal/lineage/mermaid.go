package lineage

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"example.com/sluice/internal/control"
)

// Mermaid gives a flowchart.
func (v View) Mermaid() string {
	var text strings.Builder
	text.WriteString("flowchart LR\n")
	ids := map[Node]int{}
	declare := func(n Node) int {
		if ids[n] == 0 {
			ids[n] = len(ids) + 1
			fmt.Fprintf(&text, "  n%d[\"%s\"]\n", ids[n], mermaidText(n.String()))
		}
		return ids[n]
	}
	if v.focus != (Node{}) {
		declare(v.focus)
	}
	for _, e := range v.Edges {
		from, to := declare(e.From), declare(e.To)
		fmt.Fprintf(&text, "  n%d --> n%d\n", from, to)
	}
	return text.String()
}

// Timeline gives runs as a Mermaid Gantt chart, with a section for each model.
func Timeline(runs []control.RunRecord) string {
	var text strings.Builder
	text.WriteString("gantt\n  dateFormat x\n  axisFormat %H:%M:%S\n")
	section := ""
	for _, r := range slices.SortedStableFunc(slices.Values(runs), func(a, b control.RunRecord) int { return strings.Compare(a.Model, b.Model) }) {
		if r.Model != section {
			section = r.Model
			fmt.Fprintf(&text, "  section %s\n", mermaidText(section))
		}
		tag := "done"
		if r.Error != "" {
			tag = "crit"
		}
		fmt.Fprintf(&text, "  %s :%s, %d, %d\n", r.Mode, tag, r.Started.UnixMilli(), r.Finished.UnixMilli())
	}
	return text.String()
}

// mermaidText spells all but letters, digits, dots and underscores as entities, so that a name stays text.
func mermaidText(name string) string {
	var text strings.Builder
	for _, r := range name {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '.' || r == '_' {
			text.WriteRune(r)
		} else {
			fmt.Fprintf(&text, "#%d;", r)
		}
	}
	return text.String()
}
