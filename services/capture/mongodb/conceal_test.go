package mongodb_test

import (
	"fmt"
	"strings"
	"testing"

	"example.com/sluice/internal/table"
	"example.com/sluice/services/capture"
)

func TestAHoldNamesOnlyWhatIsNotHidden(t *testing.T) {
	const key = "0123456789abcdef"
	for name, c := range map[string]struct {
		hiding       capture.Hiding
		want, hidden string
	}{
		"a member": {capture.Hiding{Exclude: []string{"c.document.age.pw"}}, "the document with _id ann has a value (embedded document) at age", "hunter2"},
		"the id":   {capture.Hiding{Hash: []string{"c._id", "c.document._id"}, Key: key}, "a document has a value", "_id ann"},
	} {
		for _, streamed := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", streamed: ", streamed), func(t *testing.T) {
				f := newFixture(t)
				f.Config.Hiding = c.hiding
				f.declare(field("age", table.KindInt64))
				if f.insert("c", `{"_id": "ann", "age": 5}`); streamed {
					f.Sync()
				}
				f.update("c", `"ann"`, `{"age": {"pw": "hunter2"}}`)
				got := fmt.Sprint(f.RunUntilIdle())
				if !strings.Contains(got, c.want) || !strings.Contains(got, "no exact INT64 for field age") ||
					strings.Contains(got, c.hidden) || strings.Contains(got, "as_string") {
					t.Errorf("capture ended with %s; want %q, and not %q", got, c.want, c.hidden)
				}
			})
		}
	}
}

func TestAHiddenFieldNeedNotFit(t *testing.T) {
	f := newFixture(t)
	f.Config.Hiding = capture.Hiding{Exclude: []string{"c.age", "c.document.age"}}
	f.declare(field("age", table.KindInt64))
	f.insert("c", `{"_id": "ann", "age": "five"}`)
	f.Sync()
	f.insert("c", `{"_id": "bob", "age": [6]}`)
	f.Sync()
	f.Only = []string{"_id"}
	f.Must(f.Holds("c", "ann", "bob"))
}
