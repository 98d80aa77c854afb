package lineage

import (
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"

	"example.com/sluice/internal/control"
	"example.com/sluice/internal/model"
)

const (
	namespace = "sluice"
	producer  = "https://example.com/sluice"
	spec      = "https://openlineage.io/spec/"
)

// Event is an OpenLineage RunEvent, or with no Run, a JobEvent.
type Event struct {
	Type      string    `json:"eventType,omitempty"`
	Time      time.Time `json:"eventTime"`
	Producer  string    `json:"producer"`
	SchemaURL string    `json:"schemaURL"`
	Run       run       `json:"run,omitzero"`
	Job       named     `json:"job"`
	Inputs    []named   `json:"inputs"`
	Outputs   []named   `json:"outputs"`
}

type run struct {
	ID     string `json:"runId"`
	Facets facets `json:"facets,omitzero"`
}

// named is a job or a dataset.
type named struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Facets    facets `json:"facets,omitzero"`
}

type facets struct {
	NominalTime   *nominalTimeFacet `json:"nominalTime,omitempty"`
	ErrorMessage  *errorFacet       `json:"errorMessage,omitempty"`
	SQL           *sqlFacet         `json:"sql,omitempty"`
	Version       *versionFacet     `json:"version,omitempty"`
	ColumnLineage *columnsFacet     `json:"columnLineage,omitempty"`
}

type facet struct {
	Producer  string `json:"_producer"`
	SchemaURL string `json:"_schemaURL"`
}

func facetOf(version, name string) facet {
	return facet{producer, spec + "facets/" + version + "/" + name + ".json#/$defs/" + name}
}

type (
	nominalTimeFacet struct {
		facet
		Start time.Time `json:"nominalStartTime"`
		End   time.Time `json:"nominalEndTime"`
	}
	errorFacet struct {
		facet
		Message  string `json:"message"`
		Language string `json:"programmingLanguage"`
	}
	sqlFacet struct {
		facet
		Query string `json:"query"`
	}
	versionFacet struct {
		facet
		Version string `json:"datasetVersion"`
	}
	columnsFacet struct {
		facet
		Fields map[string]fieldOrigins `json:"fields"`
	}
	fieldOrigins struct {
		Inputs []inputField `json:"inputFields"`
	}
	inputField struct {
		named
		Field string `json:"field"`
	}
)

func newEvent(kind, model string, at time.Time) Event {
	self := named{Namespace: namespace, Name: model}
	return Event{Time: at.UTC(), Producer: producer, SchemaURL: spec + "2-0-2/OpenLineage.json#/$defs/" + kind, Job: self, Inputs: []named{}, Outputs: []named{self}}
}

func versioned(name string, version int64) named {
	return named{namespace, name, facets{Version: &versionFacet{facetOf("1-0-1", "DatasetVersionDatasetFacet"), strconv.FormatInt(version, 10)}}}
}

// RunEvents gives a START and a COMPLETE or FAIL for each run, in the order of time.
func RunEvents(runs []control.RunRecord) []Event {
	var events []Event
	for _, r := range runs {
		start := newEvent("RunEvent", r.Model, r.Started)
		start.Type, start.Run.ID = "START", uuid.NewSHA1(uuid.NameSpaceURL, []byte(producer+"/runs/"+r.ID)).String()
		if !r.WindowEnd.IsZero() {
			start.Run.Facets.NominalTime = &nominalTimeFacet{facetOf("1-0-1", "NominalTimeRunFacet"), r.WindowStart, r.WindowEnd}
		}
		for _, input := range r.Inputs {
			start.Inputs = append(start.Inputs, versioned(input.Name, input.Version))
		}
		end := start
		if end.Time = r.Finished.UTC(); r.Error == "" {
			end.Type, end.Outputs = "COMPLETE", []named{versioned(r.Model, r.Version)}
		} else {
			end.Type, end.Run.Facets.ErrorMessage = "FAIL", &errorFacet{facetOf("1-0-1", "ErrorMessageRunFacet"), r.Error, "SQL"}
		}
		events = append(events, start, end)
	}
	slices.SortStableFunc(events, func(a, b Event) int { return a.Time.Compare(b.Time) })
	return events
}

// JobEvents describes each model in the view, with its SQL and the origins of its columns.
func (v View) JobEvents(now time.Time) []Event {
	var events []Event
	described := map[*model.Model]bool{}
	for _, e := range v.Edges {
		if m := v.graph.Model(e.To.Table); !described[m] {
			described[m] = true
			events = append(events, jobEvent(m, now))
		}
	}
	return events
}

func jobEvent(m *model.Model, now time.Time) Event {
	event := newEvent("JobEvent", m.Table.Name.String(), now)
	event.Job.Facets.SQL = &sqlFacet{facetOf("1-0-1", "SQLJobFacet"), m.Spec.Query}
	for _, input := range m.Direct.Inputs {
		event.Inputs = append(event.Inputs, named{Namespace: namespace, Name: input.String()})
	}
	columns := &columnsFacet{facetOf("1-2-0", "ColumnLineageDatasetFacet"), map[string]fieldOrigins{}}
	for i, origins := range m.Direct.Lineage {
		inputs := make([]inputField, len(origins))
		for j, origin := range origins {
			inputs[j] = inputField{named{Namespace: namespace, Name: origin.Table.String()}, origin.Column}
		}
		columns.Fields[m.Table.Schema[i].Name] = fieldOrigins{inputs}
	}
	event.Outputs[0].Facets.ColumnLineage = columns
	return event
}
