package topics

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestStoredNamesStay(t *testing.T) {
	for want, got := range map[string]string{
		"shop.public.orders":      Changes.Name("shop", "public", "orders"),
		"sluice-cuts.shop":        Cuts.Name("shop"),
		"sluice-owner.shop":       Owner.Name("shop"),
		"sluice-requests.shop":    Requests.Name("shop"),
		"Clicks":                  Events.Name("Clicks"),
		"sluice.features.my_view": Features.Name("My_View"),
		"sluice.served.my_view":   Served.Name("My_View"),
		"sluice.exported.my_view": Exported.Name("My_View"),
		"messages":                MessageLog.Name(),
		"_sluice.schemas":         Schemas.Name(),
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestOnlyOwnStemsAreReserved(t *testing.T) {
	for name, want := range map[string]string{
		"sluice-cuts.shop": "state", "sluice.messages.phases": "state", "_sluice.schemas": "state",
		"sluice.messages": "passing", "sluice.messages.mirror": "passing", "sluice-slots": "passing",
		"messages": "", "sluice_prod.clicks": "", "sluice-cutsy": "", "": "", ".a": "",
	} {
		got := ""
		if spec, found := Reserved(name); spec.HoldsState() {
			got = "state"
		} else if found {
			got = "passing"
		}
		if got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}

func (s Spec) row() string {
	setting := func(value, name string) string {
		if name == "" {
			return value
		}
		return fmt.Sprintf("%s, or `%s`", value, name)
	}
	retention := "for ever"
	if s.Retention > 0 {
		retention = fmt.Sprintf("%.0f days", s.Retention.Hours()/24)
	}
	return strings.Join([]string{
		"| `" + s.join(s.Of) + "`", s.Holds, setting(fmt.Sprint(s.Partitions), s.PartitionsSetting), setting(retention, s.RetentionSetting),
		strings.Join(s.Writers, ", "), strings.Join(s.Readers, ", ") + " |",
	}, " | ")
}

func (s Spec) aclRows() []string {
	name, pattern := s.join(s.Of), "literal"
	if parts := strings.Split(name, "."); len(s.Of) > 0 && len(parts) > 1 {
		name, pattern = cmp.Or(s.Stem, parts[0])+".", "prefixed"
	}
	var operations []string
	for _, operation := range s.Operations() {
		if operation == Delete {
			operation += Operation(" (" + s.Deleter + ")")
		}
		operations = append(operations, string(operation))
	}
	rows := []string{fmt.Sprintf("| topic | `%s` | %s | %s |", name, pattern, strings.Join(operations, ", "))}
	if s.Group != "" {
		rows = append(rows, fmt.Sprintf("| group | `%s` | prefixed | Read |", s.Group))
	}
	return rows
}

func TestTheManualListsEveryTopic(t *testing.T) {
	page, err := os.ReadFile("../docs/kafka.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range All {
		for _, row := range append(s.aclRows(), s.row()) {
			if !slices.Contains(strings.Split(string(page), "\n"), row) {
				t.Errorf("docs/kafka.md lacks the line\n%s", row)
			}
		}
	}
}
