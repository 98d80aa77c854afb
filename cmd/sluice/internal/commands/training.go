package commands

import (
	"context"
	"fmt"
	"strings"

	"example.com/sluice/internal/control"
	"example.com/sluice/internal/model"
	"example.com/sluice/internal/rowtext"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
	"example.com/sluice/services/features"
	"example.com/sluice/services/features/training"
)

func (h handlers) trainingConfig(ctx context.Context, recomputes bool) (config training.Config, err error) {
	if config.Store, err = h.env.Backends.Store.Get(ctx); err != nil {
		return config, err
	}
	if config.Warehouse, config.Analyzer, err = h.env.Backends.SQL(ctx); err != nil {
		return config, err
	}
	config.Defaults = map[string]model.Defaults{}
	for _, e := range features.Declared(h.env.Project.Current().Project, nil).List {
		config.Defaults[strings.ToLower(e.Name)] = e.Defaults
	}
	if !recomputes {
		return config, nil
	}
	compiled, err := h.env.Project.Current().Graph.Get(ctx)
	if err == nil {
		config.Graph, config.Faults = compiled.Graph, compiled.Faults.Err()
	}
	return config, err
}

func (h handlers) featureSkew(ctx context.Context, request control.SkewRequest, reply control.Reply[control.Rows]) error {
	if request.Sample < 1 || request.Sample > control.MaxSkewSample {
		return fmt.Errorf("the sample has to be from 1 to %d", control.MaxSkewSample)
	}
	config, err := h.trainingConfig(ctx, true)
	if err != nil {
		return err
	}
	report, err := training.Skew(ctx, config, request.Name, request.Sample)
	if err != nil {
		return err
	}
	return control.SendAll(reply, training.SkewSchema, report)
}

func (h handlers) featureHistory(ctx context.Context, request control.HistoryRequest, reply control.Reply[control.Rows]) (err error) {
	config, err := h.trainingConfig(ctx, request.Recompute)
	if err != nil {
		return err
	}
	choose := training.New
	if request.Recompute {
		choose = training.Recompute
	}
	join, err := choose(ctx, config, request.Features, request.Time)
	if err != nil {
		return err
	}
	var result training.Result
	if request.Table != "" {
		result, err = h.joinTable(ctx, join, request.Table, reply.Note)
	} else {
		var done func()
		if result, done, err = joinFile(ctx, join, request, reply.Note); err == nil {
			defer done()
		}
	}
	if err != nil {
		return err
	}
	if err := control.SendRows(reply, result.Schema, result.WithProgress(reply.Note)); err != nil {
		return err
	}
	for _, note := range result.Notes() {
		reply.Note(note)
	}
	return nil
}

func (h handlers) joinTable(ctx context.Context, join *training.Join, text string, note notes) (training.Result, error) {
	name, err := table.ParseName(text)
	if err != nil {
		return training.Result{}, err
	}
	q, err := h.analyze(ctx, control.QueryRequest{SQL: "SELECT * FROM " + sql.Path(name)}, note)
	if err != nil {
		return training.Result{}, err
	}
	return join.Table(ctx, q.Tables()[0], q.Schema)
}

func joinFile(ctx context.Context, join *training.Join, request control.HistoryRequest, note notes) (training.Result, func(), error) {
	needs, err := join.Needs()
	if err != nil {
		return training.Result{}, nil, err
	}
	order := map[string]table.DateOrder{"dmy": table.DayFirst, "mdy": table.MonthFirst}[request.DateOrder]
	file, err := rowtext.ReadTable(request.File, needs, order, request.Charset)
	if err != nil {
		return training.Result{}, nil, fmt.Errorf("read the entities, which need the columns %s:\n%w", strings.Join(needs.Names(), ", "), err)
	}
	for _, text := range file.Notes {
		note(text)
	}
	return join.Rows(ctx, file.Schema, file.Rows)
}
