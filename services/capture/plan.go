package capture

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/sluice/internal/change"
	"example.com/sluice/internal/table"
)

// plan brings the session's tables up to date with the source's, and begins the snapshots that are called for.
// If it fails the session stays stale, and must end without another cut.
func (s *session) plan(ctx context.Context, requests requests) error {
	s.stale = true
	catalog, chosen, err := s.watch(ctx)
	if err == nil {
		err = s.adopt(ctx, catalog, chosen, requests)
	}
	if err != nil {
		s.abortAfterCut(err)
		return err
	}
	s.stale = false
	return nil
}

// abortAfterCut lets the cut in flight finish, and prevents any other.
func (s *session) abortAfterCut(cause error) {
	if s.awaitCut() == nil {
		s.abort(cause)
	}
}

// watch makes the source log the chosen tables, and describes them as they are once it does.
func (s *session) watch(ctx context.Context) (Catalog, Selection, error) {
	for {
		catalog, chosen, err := s.survey(ctx, s.source)
		if err != nil {
			return catalog, chosen, errors.Join(err, s.releaseUnfit(ctx, catalog))
		}
		names := make([]TableName, len(chosen.Tables))
		for i, t := range chosen.Tables {
			names[i] = t.Name
		}
		if altered, err := s.source.Watch(ctx, names); err != nil || !altered {
			return catalog, chosen, err
		}
	}
}

// releaseUnfit stops watching tables that have become unfit, since watching one can make its writes fail.
// The others stay watched, so that a misspelt name costs no snapshot.
func (s *session) releaseUnfit(ctx context.Context, catalog Catalog) error {
	var fit []TableName
	unfit := false
	for _, t := range catalog.Tables {
		switch {
		case s.byName[t.Name] == nil:
		case t.Unfit == "":
			fit = append(fit, t.Name)
		default:
			unfit = true
		}
	}
	if !unfit {
		return nil
	}
	_, err := s.source.Watch(ctx, fit)
	return err
}

func (s *session) adopt(ctx context.Context, catalog Catalog, chosen Selection, requests requests) error {
	tables, byName := make([]*captured, len(chosen.Tables)), make(map[TableName]*captured, len(chosen.Tables))
	reasons := make(map[*captured]string)
	for i, now := range chosen.Tables {
		t := s.byName[now.Name]
		if t == nil {
			t = s.newTable(now.Name)
		}
		tables[i], byName[now.Name] = t, t
		reason, err := s.snapshotReason(t, now, requests)
		if err != nil {
			return err
		}
		if t.encoder == nil {
			t.origin = change.Origin{
				Connector: catalog.Connector, Source: s.Name, Database: catalog.Database,
				Namespace: now.Name.Namespace, Table: now.Name.Table, Topic: s.Kafka.Name(t.state.Topic),
			}
			if lost, err := s.openTopic(ctx, t); err != nil {
				return err
			} else if lost {
				reason = "its topic has lost records"
			}
		}
		if err := s.redefine(ctx, t, now); err != nil {
			return err
		}
		if reason != "" {
			reasons[t] = reason
		}
	}
	for _, warning := range chosen.Warnings {
		if !slices.Contains(s.at.Warnings, warning) {
			s.Logger.Warn(warning)
		}
	}
	s.tables, s.byName, s.at.Warnings, s.at.Requests = tables, byName, chosen.Warnings, requests.next
	if len(reasons) == 0 {
		return nil
	}
	head, err := s.source.Head(ctx)
	if err != nil {
		return err
	}
	for t, reason := range reasons {
		s.beginSnapshot(t, head, reason)
	}
	return nil
}

func (s *session) newTable(name TableName) *captured {
	return &captured{
		chunkRows: firstChunkRows / 2,
		state: change.Table{
			Name:      table.Name{Dataset: s.Name, Table: name.Table},
			Namespace: name.Namespace,
			Topic:     change.Topic(s.Name, name.Namespace, name.Table),
		},
	}
}

// snapshotReason says why a table, now so described, must be read afresh. It returns "" if it need not be,
// and an error if that would change the warehouse table in a way that no one has asked for.
func (s *session) snapshotReason(t *captured, now Table, requests requests) (string, error) {
	if t.state.Snapshot.ID == "" {
		return "it is new", nil
	}
	if requests.cover(now.Name) {
		return "it was requested", nil
	}
	if conflict := t.conflict(now); conflict != "" {
		if !t.state.Snapshot.EverComplete {
			return conflict, nil
		}
		return "", fmt.Errorf("table %s: %s; to replace the warehouse table, run %s", now.Name, conflict, snapshotCommand(s.Name, now.Name.Table))
	}
	if name, ok := t.revived(now.Schema); ok {
		return fmt.Sprintf("column %s was dropped and added again", name), nil
	}
	return s.source.Rewritten(t.Table, now), nil
}
