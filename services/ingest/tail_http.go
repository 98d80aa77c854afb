package ingest

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"

	"example.com/sluice/client"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/table"
)

func (s *Service) serveTail(w http.ResponseWriter, req *http.Request) {
	o := client.TailOptions{Last: 10}
	err := readQuery(req, map[string]setter{
		"all": boolean(&o.All), "follow": boolean(&o.Follow), "meta": boolean(&o.Meta),
		"cursor": func(text string) error { o.Cursor = &text; return nil },
		"last": func(text string) (err error) {
			if o.Last, err = strconv.Atoi(text); err != nil || o.Last < 0 || o.Last > maxLast {
				return fmt.Errorf("write a number from 0 to %d, or set the option all", maxLast)
			}
			return nil
		},
	})
	var t *tail
	if err == nil {
		t, err = s.openTail(req.Context(), req.PathValue("topic"), o)
	}
	if err != nil {
		writeJSON(w, statusOf(err), map[string]string{"error": err.Error()})
		return
	}
	w.Header().Set("Content-Type", "application/x-ndjson")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Trailer", client.ErrorTrailer)
	if err := t.write(req.Context(), w, http.NewResponseController(w).Flush); req.Context().Err() != nil {
		w.Header().Set(client.ErrorTrailer, "the server is stopping")
	} else if err != nil {
		w.Header().Set(client.ErrorTrailer, err.Error())
	}
}

// findTopic also takes the name of the table that a topic becomes: events.TOPIC, or SOURCE.TABLE.
func (s *Service) findTopic(ctx context.Context, name string) (string, error) {
	// A new client has no cache that could hide a new topic.
	lister, err := s.config.Kafka.Client()
	if err != nil {
		return "", err
	}
	defer lister.Close()
	listed, err := kadm.NewClient(lister).ListTopics(ctx)
	if err != nil {
		return "", fmt.Errorf("list Kafka's topics: %w", err)
	}
	dataset, rest, _ := strings.Cut(name, ".")
	var ours, matches []string
	for _, full := range listed.Names() {
		topic, ok := strings.CutPrefix(full, s.config.Kafka.Name(""))
		if !ok {
			continue
		}
		if topic == name {
			return name, nil
		}
		if parts := strings.SplitN(topic, ".", 3); dataset == "events" && topic == rest || len(parts) == 3 && parts[0] == dataset && parts[2] == rest {
			matches = append(matches, topic)
		}
		if !strings.HasPrefix(strings.TrimPrefix(topic, "_"), "sluice") {
			ours = append(ours, topic)
		}
	}
	switch len(matches) {
	case 0:
		return "", refuse(http.StatusNotFound, "there is no topic %s%s", table.Quote(name), fault.Hint(name, ours))
	case 1:
		return matches[0], nil
	default:
		return "", refuse(http.StatusNotFound, "%s could be any of the topics %s; name one", table.Quote(name), strings.Join(matches, ", "))
	}
}
