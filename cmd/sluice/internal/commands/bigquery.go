package commands

import (
	"context"
	"errors"

	"example.com/sluice/cmd/sluice/internal/parts"
	"example.com/sluice/internal/table"
	"example.com/sluice/services/bqapi"
	"example.com/sluice/services/load"
)

// BigQueryAPI returns the service that answers for the embedded warehouse as BigQuery would.
func BigQueryAPI(env *parts.Env) *bqapi.Service {
	return bqapi.New(func(ctx context.Context) (bqapi.Session, error) {
		if env.Backends.Config.OnBigQuery() {
			return bqapi.Session{}, errors.New("this project's warehouse is BigQuery; point the client there")
		}
		r, err := handlers{env}.reader(ctx)
		if err != nil {
			return bqapi.Session{}, err
		}
		vet := func(names []table.Name) error {
			return load.VetReading(r.Project, r.Catalog, names, false, func(string) {})
		}
		return bqapi.Session{Resolver: r.Resolver(ctx), Vet: vet, Read: env.Backends.Query}, nil
	}, string(env.Backends.Data))
}
