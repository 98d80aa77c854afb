package campaign

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"example.com/sluice/client"
	"example.com/sluice/internal/control"
)

// visitors is how many people send visits at a time. They are erased in the order of their numbers, and the last two
// to be erased go on sending.
const visitors = 8

// visit is an event of a person's, whose id is its place in the record.
type visit struct {
	click
	person int64
}

// visits publishes events of people, and erases some of them.
type visits struct {
	*system
	mu     sync.Mutex
	record []visit
	// asked is the last person whose erasure has been sent, and erased the last whose has been answered.
	asked, erased int64
	// unserved has the erased people whom the export has been seen to lack.
	unserved map[int64]bool
}

func (v *visits) step(ctx context.Context) error {
	type event struct {
		ID     int       `json:"id"`
		Person int64     `json:"person"`
		MadeAt time.Time `json:"made_at"`
	}
	publisher, err := client.New(v.running("ingest")[0].url, client.WithHTTPClient(v.http))
	if err != nil {
		return err
	}
	var events []event
	v.mu.Lock()
	for i := range int64(visitors) {
		e := event{len(v.record), max(v.asked-1, 1) + i, time.Now().Truncate(time.Microsecond)}
		v.record, events = append(v.record, visit{click{sent: e.MadeAt}, e.Person}), append(events, e)
	}
	v.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, callPatience)
	defer cancel()
	_, err = client.Publish(ctx, publisher, "visits", events, client.PublishOptions{})
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, e := range events {
		v.record[e.ID].acknowledged = err == nil
	}
	return nil
}

// erase repeats the command until it has succeeded, as an operator would.
func (v *visits) erase(ctx context.Context) error {
	v.mu.Lock()
	v.asked++
	person := v.asked
	v.mu.Unlock()
	err := persist(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, 6*callPatience)
		defer cancel()
		_, err := control.Erase.Call(ctx, v.control(v.warehouse()), control.EraseRequest{Kind: "person", Keys: []string{fmt.Sprint(person)}})
		return err
	})
	if err == nil {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.erased = person
	}
	return err
}

// visitor sums up a person's visits.
type visitor struct{ Person, Visits, Newest int64 }

func (v *visits) look(ctx context.Context, verdicts *verdicts, final bool) (time.Time, error) {
	v.mu.Lock()
	erased := v.erased
	v.mu.Unlock()
	view, err := queryValue[struct {
		Repeats       int
		Loaded, Model []visitor
	}](ctx, v.system, `SELECT STRUCT((SELECT COUNT(*) - COUNT(DISTINCT id) FROM events.visits) AS repeats,
		ARRAY(SELECT AS STRUCT person, COUNT(*) AS visits, MAX(id) AS newest FROM events.visits GROUP BY person ORDER BY person) AS loaded,
		ARRAY(SELECT AS STRUCT * FROM derived.visitors ORDER BY person) AS model)`)
	if err != nil {
		return time.Time{}, err
	}
	served, err := v.served(ctx, erased+visitors)
	if err != nil {
		return time.Time{}, err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	verdicts.expect(exactlyOnce, view.Repeats == 0, "%d visits were loaded twice", view.Repeats)
	var newest int64
	for _, row := range slices.Concat(view.Loaded, view.Model) {
		verdicts.expect(erasedStaysErased, row.Person > erased, "the warehouse has visits of person %d, who was erased", row.Person)
	}
	for _, row := range view.Model {
		newest = max(newest, row.Newest)
	}
	for person := int64(1); person <= erased; person++ {
		_, present := served[person]
		verdicts.expect(erasedStaysErased, !present || !final && !v.unserved[person], "the export serves person %d, who was erased", person)
		v.unserved[person] = v.unserved[person] || !present
	}
	if final {
		v.audit(verdicts, view.Loaded, view.Model, served)
	}
	if newest == 0 {
		return time.Time{}, nil
	}
	return v.record[newest].sent, nil
}

// audit checks that erasure has taken nothing of the others'.
func (v *visits) audit(verdicts *verdicts, loaded, model []visitor, served map[int64]int64) {
	verdicts.expect(modelEqualsQuery, slices.Equal(model, loaded), "derived.visitors is %v, not %v", model, loaded)
	missing := map[int64]int64{}
	for _, sent := range v.record {
		if sent.acknowledged && sent.person > v.asked && !v.expired(sent.sent) {
			missing[sent.person]++
		}
	}
	for _, row := range loaded {
		missing[row.Person] -= row.Visits
		verdicts.expect(featuresGoForward, served[row.Person] == row.Visits, "person %d ends with %d visits served", row.Person, served[row.Person])
	}
	for person, count := range missing {
		verdicts.expect(exactlyOnce, count <= 0, "%d visits of person %d were acknowledged, and are lost", count, person)
	}
}

// served returns the export's counts for the people up to a number.
func (v *visits) served(ctx context.Context, last int64) (map[int64]int64, error) {
	const feature = "visitors:visits"
	ctx, cancel := context.WithTimeout(ctx, callPatience)
	defer cancel()
	c, err := client.New(v.running("features")[0].url, client.WithHTTPClient(v.http))
	if err != nil {
		return nil, err
	}
	entities := client.Entities{}
	for _, person := range numbers(1, last) {
		entities["person"] = append(entities["person"], person)
	}
	columns, err := c.GetFeatures(ctx, entities, feature)
	if err != nil {
		return nil, err
	}
	served := map[int64]int64{}
	for i, found := range columns[feature] {
		if found.Status == client.FeatureNotFound {
			continue
		}
		var count int64
		if err := json.Unmarshal(found.Value, &count); err != nil {
			return nil, err
		}
		served[int64(i+1)] = count
	}
	return served, nil
}
