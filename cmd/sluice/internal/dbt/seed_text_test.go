package dbt

import (
	"testing"

	"example.com/sluice/internal/rowtext"
	"example.com/sluice/internal/testenv"
)

func TestASeedHasDbtsRows(t *testing.T) {
	for file, want := range map[string]string{
		"tags\na|b\nc|d\n":                   `{"tags":"a|b"}{"tags":"c|d"}`,
		"id,v\n1,NULL\n2, 5\n,\n":            `{"id":1,"v":null}{"id":2,"v":5}{"id":null,"v":null}`,
		"n,f\n\"1,000\",5.5%\n-$5,1\n":       `{"n":1000,"f":5.5}{"n":-5,"f":1}`,
		"id,s\n1,null\n2,\" a;\"\"b\"\"\"\n": `{"id":1,"s":"null"}{"id":2,"s":" a;\"b\""}`,
	} {
		s := testenv.Value(readSeed([]byte(file), nodeConfig{}))
		text, null := s.spell()
		read := testenv.Value(rowtext.InferTable([]byte(text), s.types, rowtext.Options{Null: null}))
		var got []byte
		for _, row := range read.Rows {
			got = read.Schema.AppendJSON(got, row)
		}
		if string(got) != want {
			t.Errorf("%q gives %s, not %s", file, got, want)
		}
	}
	_, err := rowtext.InferTable([]byte("tags\na|b\nc|d\n"), nil, rowtext.Options{})
	testenv.WantError(t, err, "may be a title, or the name of the only column")
}
