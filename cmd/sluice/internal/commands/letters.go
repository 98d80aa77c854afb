package commands

import (
	"context"
	"maps"
	"slices"
	"strings"

	"example.com/sluice/internal/access"
	"example.com/sluice/internal/control"
	"example.com/sluice/internal/project"
	"example.com/sluice/services/load"
)

func (h handlers) letters(ctx context.Context, request control.LettersRequest, reply control.Reply[control.Letter]) error {
	topics, err := h.topicsWithLetters(ctx, request.Name)
	if err != nil {
		return err
	}
	if !access.SeesPII(ctx) {
		if topics, err = h.impersonal(topics, reply.Note); err != nil {
			return err
		}
	}
	config, err := h.env.LettersConfig(ctx)
	if err != nil {
		return err
	}
	return load.SendLetters(ctx, config, topics, request.Limit, reply)
}

// impersonal leaves out, with a note, the topics whose letters may hold personal data. It fails if that is all of them.
func (h handlers) impersonal(topics []load.Topic, note notes) (shown []load.Topic, _ error) {
	var withheld []string
	for _, t := range topics {
		if h.env.Project.Current().Impersonal(t.Name) {
			shown = append(shown, t)
		} else {
			withheld = append(withheld, t.Name)
		}
	}
	refusal := &access.PIIError{What: "a dead letter of " + strings.Join(withheld, " or ") + " may hold personal data"}
	if len(withheld) > 0 && len(shown) == 0 {
		return nil, refusal
	} else if len(withheld) > 0 {
		note(refusal.Error())
	}
	return shown, nil
}

// loadedTopics returns the project's topics that have a table. It also lists the other names under which outboxes'
// letters wait, which no loader looks after.
func (h handlers) loadedTopics(ctx context.Context) (topics []load.Topic, unclaimed []string, err error) {
	counts, err := h.env.OutboxLetters(ctx)
	for _, t := range h.env.Project.Current().Topics {
		if t.Load != project.LoadNone {
			topics = append(topics, load.TopicOf(t))
			delete(counts, t.Name)
		}
	}
	return topics, slices.Sorted(maps.Keys(counts)), err
}

// topicsWithLetters returns the topic that a user means, or with no name, all that may have letters. An unclaimed name
// comes first, since a row may name a topic in a way that only commands take, such as events.clicks.
func (h handlers) topicsWithLetters(ctx context.Context, name string) ([]load.Topic, error) {
	topics, unclaimed, err := h.loadedTopics(ctx)
	switch {
	case err != nil:
		return nil, err
	case slices.Contains(unclaimed, name):
		return []load.Topic{{Name: name}}, nil
	case name != "":
		found, err := h.env.FindTopic(ctx, name)
		if err != nil {
			return nil, err
		}
		topic, err := found.Loaded(ctx)
		return []load.Topic{topic}, err
	}
	for _, name := range unclaimed {
		topics = append(topics, load.Topic{Name: name})
	}
	return topics, nil
}

func (h handlers) settle(ctx context.Context, request control.SettleRequest, note notes) (string, error) {
	_, unclaimed, err := h.loadedTopics(ctx)
	if err != nil {
		return "", err
	}
	if !slices.Contains(unclaimed, request.Name) {
		topic, err := h.env.FindTopic(ctx, request.Name)
		if err != nil {
			return "", err
		}
		return topic.Settle(ctx, request.Dismiss, note)
	}
	config, err := h.env.LettersConfig(ctx)
	if err != nil {
		return "", err
	}
	return load.SettleStrays(ctx, config, request)
}
