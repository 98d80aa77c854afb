package model_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"example.com/sluice/internal/project"
	"example.com/sluice/internal/sql/analyze"
	"example.com/sluice/internal/testenv"
)

func TestAResultCannotKeepACollation(t *testing.T) {
	for query, refused := range map[string]bool{
		"SELECT LOWER(COLLATE('a', 'und:ci')) AS s":       true,
		"SELECT [STRUCT(COLLATE('a', 'und:ci') AS f)] s":  true,
		"SELECT AS STRUCT COLLATE('a', 'und:ci') AS s":    true,
		"SELECT COLLATE(COLLATE('a', 'und:ci'), '') AS s": false,
		"SELECT COLLATE('a', 'und:ci') = 'A' AS s":        false,
	} {
		p, faults := project.LoadFS(fstest.MapFS{"models/m/one.yaml": {Data: []byte("query: " + query)}}, nil)
		_, more := p.Compile(testenv.Value(analyze.New()))
		err := append(faults, more...).Err()
		if refused != (err != nil) || refused && !strings.Contains(err.Error(), "column s has a collation") {
			t.Errorf("%s gives %v", query, err)
		}
	}
}
