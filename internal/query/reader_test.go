package query

import (
	"testing"

	"example.com/sluice/internal/model"
	"example.com/sluice/internal/project"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/internal/warehouse"
)

func TestAModelInItsFirstRunIsNotReadAsEmpty(t *testing.T) {
	name := table.Name{Dataset: "m", Table: "totals"}
	r := Reader{
		Project: &project.Project{Models: []*model.Spec{{Name: name}}},
		Catalog: &warehouse.Catalog{Tables: map[table.Name]warehouse.State{name: {}}},
	}
	_, err := r.Find(t.Context(), name)
	testenv.WantError(t, err, "not in the warehouse yet")
	// A failed run, or a first window, has been committed.
	r.Catalog.Writers = map[string]warehouse.Writer{warehouse.ModelWriter(name): {Seq: 1}}
	_, err = r.Find(t.Context(), name)
	testenv.WantError(t, err, "not in the warehouse yet")
	r.Catalog.Tables[name] = warehouse.State{Version: 1}
	testenv.Value(r.Find(t.Context(), name))
}
