package project

import (
	"slices"
	"strings"

	"example.com/sluice/internal/model"
)

// PersonalRecords reports whether any topic or source has a column that is tagged pii, and so Kafka may hold personal data.
func PersonalRecords(topics []Topic, sources []Source) bool {
	return slices.ContainsFunc(topics, func(t Topic) bool { return len(t.PII) > 0 }) ||
		slices.ContainsFunc(sources, func(s Source) bool { return len(s.PII) > 0 })
}

// HasPII reports whether any column of the project is tagged pii.
func (p *Project) HasPII() bool {
	return PersonalRecords(p.Topics, p.Sources) ||
		slices.ContainsFunc(p.Models, func(m *model.Spec) bool { return len(m.PII) > 0 }) ||
		slices.ContainsFunc(p.External, func(e External) bool { return len(e.PII) > 0 })
}

// Impersonal reports whether a topic, by any name that `tail` takes, is known to hold no personal data that has not been
// allowed out. An outbox has every topic's.
func (p *Project) Impersonal(name string) bool {
	if !PersonalRecords(p.Topics, p.Sources) {
		return true
	}
	parts := strings.Split(name, ".")
	source, captured := p.Source(parts[0])
	if i := slices.IndexFunc(p.Topics, func(t Topic) bool { return t.Name == strings.TrimPrefix(name, EventsDataset+".") }); i >= 0 {
		return len(p.Topics[i].PII) == 0 && !captured && (!p.Topics[i].Own || len(p.Messages.PII) == 0)
	}
	if captured {
		own := parts[len(parts)-1]
		_, known := p.sourceTable(source, own)
		return known && len(p.piiOf(source, own)) == 0 && own != source.Outbox.Table
	}
	return slices.ContainsFunc(p.Models, func(m *model.Spec) bool { return m.Changes != nil && m.Changes.Topic == name })
}
