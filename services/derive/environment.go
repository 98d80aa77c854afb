package derive

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"example.com/sluice/internal/control"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

var environmentName = regexp.MustCompile(`^[a-z][a-z0-9]*(_[a-z0-9]+)*$`)

const maxEnvironmentName = 32

func checkEnvironment(name string) error {
	if !environmentName.MatchString(name) || len(name) > maxEnvironmentName {
		return fmt.Errorf("%q cannot name an environment; use up to %d lower-case letters, digits and single underscores", name, maxEnvironmentName)
	}
	return nil
}

// TryOut builds the models that Plan lists in the datasets DATASET__ENV, over production's other tables,
// and compares them with production's. It writes none of production's tables. A later call updates them,
// and drops those that no longer differ.
func TryOut(ctx context.Context, cfg Config, environment string) ([]control.Trial, error) {
	if err := checkEnvironment(environment); err != nil {
		return nil, err
	}
	production, err := readBoard(ctx, cfg)
	if err != nil {
		return nil, err
	}
	var models []table.Name
	for _, change := range production.changes() {
		models = append(models, change.Model)
		// A feed's name joins the dataset and the table as an environment's dataset joins its parts.
		twin := table.Name{Dataset: change.Model.Dataset, Table: environment + "__" + change.Model.Table}
		for _, name := range slices.AppendSeq(cfg.Graph.Names(), maps.Keys(production.catalog.Tables)) {
			if strings.EqualFold(name.String(), twin.String()) {
				return nil, fmt.Errorf("environment %s cannot build %s, whose work tables would be those of %s; give the environment another name",
					environment, change.Model, name)
			}
		}
	}
	if _, err := dropAllBut(ctx, cfg, environment, models); err != nil {
		return nil, err
	}
	apart := newOverlay(cfg.Warehouse, environment, models)
	trial := cfg
	trial.Warehouse, trial.UntilIdle, trial.Webhook, trial.MaxRebuildRows = apart, true, "", 0
	trial.Only = func(name table.Name) bool { return slices.Contains(models, name) }
	if err := Run(ctx, trial); err != nil {
		return nil, fmt.Errorf("in environment %s, %w", environment, err)
	}
	built, err := readBoard(ctx, trial)
	if err != nil {
		return nil, err
	}

	var trials []control.Trial
	for _, name := range models {
		s := built.byName[name]
		if !s.built {
			return nil, built.status(s).asError()
		}
		t := control.Trial{Model: name, Table: apart.outer(name)}
		theirs := production.catalog.Tables[name].Schema
		common := slices.DeleteFunc(slices.Clone(s.Table.Schema), func(c table.Column) bool {
			i := theirs.Index(c.Name)
			return i < 0 || !theirs[i].Type.Equal(c.Type)
		})
		if t.Columns = common.Names(); len(common) > 0 {
			c := comparison{schema: common, have: sql.Select(name, common), want: sql.Select(t.Table, common), personal: cfg.Graph.PII(name)}
			if err := c.addTo(ctx, cfg, &t.Difference); err != nil {
				return nil, fmt.Errorf("compare %s with %s: %w", t.Table, name, err)
			}
		}
		trials = append(trials, t)
	}
	return trials, nil
}

// DropEnvironment drops an environment's tables, and returns their names.
func DropEnvironment(ctx context.Context, cfg Config, environment string) ([]table.Name, error) {
	if err := checkEnvironment(environment); err != nil {
		return nil, err
	}
	return dropAllBut(ctx, cfg, environment, nil)
}

func dropAllBut(ctx context.Context, cfg Config, environment string, kept []table.Name) ([]table.Name, error) {
	catalog, err := cfg.Warehouse.Catalog(ctx, 0)
	if err != nil {
		return nil, err
	}
	var models, dropped []table.Name
	for writer := range catalog.Writers {
		if text, ok := strings.CutPrefix(writer, environmentPrefix(environment)+"model:"); ok {
			name, err := table.ParseName(text)
			if err != nil {
				return nil, err
			}
			if !slices.Contains(kept, name) && len(catalog.Writers[writer].Progress) > 0 {
				models = append(models, name)
			}
		}
	}
	slices.SortFunc(models, table.Name.Compare)
	apart := newOverlay(cfg.Warehouse, environment, models)
	for _, name := range models {
		if err := forget(ctx, apart, name); err != nil {
			return nil, err
		}
		if _, existed := catalog.Tables[apart.outer(name)]; existed {
			dropped = append(dropped, apart.outer(name))
		}
	}
	return dropped, nil
}
