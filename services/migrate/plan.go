package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/sluice/internal/cqldriver"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/migration"
)

// plan refuses what cannot be done before it changes anything. It then creates what the target lacks.
func (r *run) plan(ctx context.Context) (jobs []*job, err error) {
	var faults []error
	for _, name := range r.Tables {
		from, tables, err := r.choose(ctx, name)
		faults = append(faults, err)
		for _, t := range tables {
			if !slices.ContainsFunc(jobs, func(j *job) bool { return j.from.ID == t.ID }) {
				j := &job{run: r, keyspace: from, from: t}
				err := j.check(ctx, jobs)
				if err == nil {
					err = j.openSource(ctx)
				}
				jobs, faults = append(jobs, j), append(faults, err)
			}
		}
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	if r.Work == migration.Copy {
		r.Note("CQL cannot read tombstones, nor whether a row was made by INSERT or UPDATE: deletes are not copied, and every row is inserted.")
	}
	for _, j := range jobs {
		if err := j.prepare(ctx); err != nil {
			return nil, fmt.Errorf("prepare %s: %w", j.from.label(), err)
		}
	}
	return jobs, nil
}

func (r *run) choose(ctx context.Context, text string) (*keyspace, []*table, error) {
	space, name, err := parseName(text)
	if err != nil {
		return nil, nil, err
	}
	k, err := r.source.keyspace(ctx, space)
	if err != nil {
		return nil, nil, err
	}
	if k == nil {
		known, err := r.source.texts(ctx, `SELECT keyspace_name FROM system_schema.keyspaces`)
		return nil, nil, cmp.Or(err, fmt.Errorf("the source has no keyspace %q%s", space, hint(space, known)))
	}
	var chosen []*table
	var known []string
	for _, t := range k.tables {
		known = append(known, t.Name)
		switch {
		case name == "" && r.source.scylla && k.keptByScylla(t.Name):
			r.Note(t.label() + " is ScyllaDB's own, and is left out.")
		case t.Name == name, name == "" && t.Name != migration.Table && t.Name != cqldriver.LockTable:
			chosen = append(chosen, t)
		}
	}
	switch {
	case len(chosen) > 0:
		return k, chosen, nil
	case name == "":
		return nil, nil, fmt.Errorf("the source's keyspace %s has no table", space)
	}
	return nil, nil, fmt.Errorf("the source's keyspace %s has no table %q%s", space, name, hint(name, known))
}

// keptByScylla reports whether a table is the CDC log of another, or the state of its lightweight transactions.
func (k *keyspace) keptByScylla(name string) bool {
	base, isLog := strings.CutSuffix(name, "_scylla_cdc_log")
	return isLog && k.table(base) != nil || strings.HasSuffix(name, "$paxos")
}

func hint(name string, known []string) string {
	if i := slices.IndexFunc(known, func(k string) bool { return strings.EqualFold(k, name) }); i >= 0 {
		return "; a name with capitals needs double quotes, as in '" + Quote(known[i]) + "'"
	}
	return fault.Hint(name, known)
}

func (j *job) targetKeyspace() string { return cmp.Or(j.To.Keyspace, j.from.Keyspace) }

func (j *job) check(ctx context.Context, others []*job) error {
	from, to := j.from.label(), j.targetKeyspace()+"."+j.from.Name
	if i := slices.IndexFunc(j.from.values, func(c column) bool { return c.Type == "counter" }); i >= 0 {
		return fmt.Errorf("%s has the counter %s, which CQL can only add to, so a repeated write would count twice; "+
			"move that table with sstableloader, and name the others with --table", from, j.from.values[i].Name)
	}
	if i := slices.IndexFunc(others, func(o *job) bool { return o.targetKeyspace()+"."+o.from.Name == to }); i >= 0 {
		return fmt.Errorf("both %s and %s would go to %s", others[i].from.label(), from, to)
	}
	k, err := j.target.keyspace(ctx, j.targetKeyspace())
	if err != nil {
		return err
	}
	k = cmp.Or(k, &keyspace{})
	for _, u := range j.keyspace.typesOf(j.from) {
		if other := k.userType(u.Name); other != nil && (!slices.Equal(u.Fields, other.Fields) || !slices.Equal(u.Types, other.Types)) {
			return fmt.Errorf("%s uses the type %s, which has other fields on the target", from, u.Name)
		}
	}
	switch existing := k.table(j.from.Name); {
	case existing == nil && j.Work == migration.Verify:
		return fmt.Errorf("the target has no table %s; run `sluice migrate copy` first", to)
	case existing == nil:
		return nil
	case existing.ID == j.from.ID && existing.Keyspace == j.from.Keyspace && j.sameCluster(ctx):
		return fmt.Errorf("the source and the target of %s are the same table", from)
	case !slices.Equal(definitions(existing.keys), definitions(j.from.keys)) || primaryKey(existing) != primaryKey(j.from):
		return fmt.Errorf("%s has another key on the target: %s %s, and not %s %s",
			to, definitions(existing.keys), primaryKey(existing), definitions(j.from.keys), primaryKey(j.from))
	default:
		for _, wanted := range definitions(j.from.values) {
			if !slices.Contains(definitions(existing.values), wanted) {
				return fmt.Errorf("%s lacks the column %s on the target; add it there", to, wanted)
			}
		}
		return j.checkTombstoneGC(ctx, k, existing)
	}
}

func (r *run) sameCluster(ctx context.Context) bool {
	// A cluster that fails is reported by the next request.
	source, _ := r.source.topology(ctx)
	target, _ := r.target.topology(ctx)
	return slices.ContainsFunc(source.HostIDs, func(id string) bool { return slices.Contains(target.HostIDs, id) })
}

func (j *job) openSource(ctx context.Context) (err error) {
	if j.ours, err = newSide(ctx, j.source, j.from, j.from); err != nil {
		return fmt.Errorf("read %s: %w", j.from.label(), err)
	}
	return j.refuseEarly(ctx)
}

func (j *job) prepare(ctx context.Context) error {
	if err := j.create(ctx); err != nil {
		return err
	}
	var err error
	if j.theirs, err = newSide(ctx, j.target, j.to, j.from); err != nil {
		return err
	}
	for _, c := range j.from.values {
		if !j.ours.timed(c) || !j.theirs.timed(c) {
			j.Note(fmt.Sprintf("%s.%s is not frozen. Where a cluster cannot tell its parts' write times and TTLs, their values alone are compared.",
				j.from.label(), c.Name))
		}
	}
	for _, d := range j.keyspace.dependants {
		if j.Work == migration.Copy && cmp.Or(d.Table, d.BaseTable) == j.from.Name {
			j.Note(fmt.Sprintf("%s has the index or view %s, which is not copied. Create it on the target afterwards.", j.from.label(), d.Index+d.View))
		}
	}
	return nil
}
