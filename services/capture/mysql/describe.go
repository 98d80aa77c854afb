package mysql

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"example.com/sluice/services/capture"
)

func (s *source) Describe(ctx context.Context) (capture.Catalog, error) {
	described := capture.Catalog{Connector: "mysql", Database: s.address.database}
	if s.server.mariaDB {
		described.Connector = "mariadb"
	}
	err := s.control(ctx, func(c *conn) (err error) {
		noted, revisions, waiting := s.notes.summary()
		if waiting { // a statement is logged a moment before the catalog shows it
			if err := s.awaitStreamed(ctx, c); err != nil && !errors.Is(err, capture.ErrNotYet) {
				return err
			}
		}
		if described.Views, err = readViews(c, s.address.database); err != nil {
			return err
		}
		if s.described, err = readCatalog(c, s.address.database, s.watchedNames()...); err != nil {
			return err
		}
		facts, err := s.readFacts(c, s.described)
		s.noted, s.ancestry = noted, facts.ancestry
		for _, name := range slices.Sorted(maps.Keys(s.described)) {
			t := s.describe(s.described[name], facts)
			stored := storageOf(s.described[name], noted[s.server.fold(name)])
			stored.Cascades = facts.ancestry.digest(s.server.id(s.address.database, name))
			if t.Storage = stored.String(); len(t.Key) == 0 {
				t.Revision = revisions[s.server.fold(name)]
			}
			described.Tables = append(described.Tables, t)
		}
		return err
	})
	if err != nil {
		return capture.Catalog{}, fmt.Errorf("read the catalog: %w", err)
	}
	described.Warnings = s.strayAsString()
	return described, nil
}

func (s *source) watchedNames() (names []string) {
	for _, w := range *s.watched.Load() {
		names = append(names, w.shape.Name.Table)
	}
	return names
}

// facts are what describing tables needs beyond their definitions.
type facts struct {
	// ancestry is empty if the log has what foreign keys do.
	ancestry ancestry
	// mayLock is known only if some table has no key.
	mayLock bool
}

func (s *source) readFacts(c *conn, relations map[string]*relation) (f facts, err error) {
	for _, r := range relations {
		if len(r.key) == 0 {
			if f.mayLock, err = mayLock(c); err != nil {
				return f, err
			}
			break
		}
	}
	if !s.server.logsCascades {
		f.ancestry, err = s.readAncestry(c, slices.Collect(maps.Keys(relations)), relations)
	}
	return f, err
}

func (s *source) tableName(r *relation) capture.TableName {
	return capture.TableName{Namespace: r.database, Table: r.name}
}

func (s *source) quoted(r *relation) string { return quote(s.address.database) + "." + quote(r.name) }

// layoutOf returns a layout that lacks its character sets.
func (s *source) layoutOf(r *relation) *layout {
	fields := make([]field, len(r.columns))
	for i, c := range r.columns {
		fields[i] = c.field()
	}
	l := s.newLayout(s.tableName(r), fields, r.keyNames())
	l.shape.Inputs = r.inputs()
	return l
}

func (s *source) describe(r *relation, f facts) capture.Table {
	t := capture.Table{Name: s.tableName(r), Schema: s.layoutOf(r).shape.Schema, Key: r.keyNames(), Unfit: s.unfit(r, f), Inputs: r.inputs()}
	if len(t.Key) == 0 {
		t.Warnings = append(t.Warnings, fmt.Sprintf("table %s has no key: its inserts are streamed, but after an update or delete "+
			"it is read again whole; give it a primary key if it has those", t.Name))
	}
	return t
}

func (s *source) unfit(r *relation, f facts) string {
	switch keyed := len(r.key) > 0; {
	case r.unreadable:
		return "it may not be read; run " + s.grant("SELECT", s.quoted(r))
	case r.torn:
		return "the catalog's parts disagree about it; if it is not being altered, run CHECK TABLE " + s.quoted(r)
	case r.versionedByTransaction():
		return "it is versioned by transaction, so the log has statements in place of its rows; make the columns of its period TIMESTAMP(6), " +
			"or drop them and its system versioning"
	case r.engine != "InnoDB" && (!keyed || r.engine != "MyISAM" && r.engine != "Aria"):
		return fmt.Sprintf("its engine, %s, cannot give a snapshot that agrees with the log; run ALTER TABLE %s ENGINE = InnoDB", r.engine, s.quoted(r))
	case !keyed && !f.mayLock:
		return "it has no key, so its snapshot must lock it for a moment; give it a primary key, or else allow that; run " + s.grant("LOCK TABLES", quote(s.address.database)+".*")
	}
	for _, c := range r.columns {
		if c.field().form == formUnknown {
			return fmt.Sprintf("column %s has the type %s, which Sluice cannot read; change the type or, if its format is an old server's, "+
				"run ALTER TABLE %s FORCE", c.name, c.declared, s.quoted(r))
		}
	}
	for _, key := range f.ancestry.above(s.server.id(r.database, r.name)) {
		if obstacle := f.ancestry.obstacles[key.parent]; obstacle != "" {
			return fmt.Sprintf("the log omits what foreign key %s does to it, and %s", key.name, obstacle)
		}
	}
	return ""
}

func (s *source) grant(right, on string) string {
	return "GRANT " + right + " ON " + on + " TO " + s.server.account
}

func (s *source) strayAsString() (warnings []string) {
	for _, entry := range s.asString {
		found := false
		for _, r := range s.described {
			found = found || slices.ContainsFunc(r.columns, func(c column) bool { return namesColumn(entry, s.tableName(r), c.name) })
		}
		if !found {
			warnings = append(warnings, fmt.Sprintf("%q in as_string is no column; write TABLE.COLUMN", entry))
		}
	}
	return warnings
}

// EstimateRows gives InnoDB's guess, which MySQL refreshes daily unless it is told otherwise.
func (s *source) EstimateRows(ctx context.Context, name capture.TableName) (rows int64, err error) {
	err = s.control(ctx, func(c *conn) error {
		guess, err := c.value("SELECT TABLE_ROWS FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = " + literal(name.Table))
		rows = int64(number(guess))
		return err
	})
	return rows, err
}

// inputs gives the columns that each generated one may read.
func (r *relation) inputs() map[string][]string {
	inputs := map[string][]string{}
	for _, c := range r.columns {
		if c.computed == "" || c.computed == rowStart || c.computed == autoIncrement {
			continue
		}
		for _, input := range r.columns {
			if (statement{text: c.computed}).mentions(input.name) {
				inputs[c.name] = append(inputs[c.name], input.name)
			}
		}
	}
	return inputs
}
