package commands

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"path/filepath"
	"time"

	"example.com/sluice/cmd/sluice/internal/parts"
	"example.com/sluice/internal/control"
	"example.com/sluice/internal/migration"
	"example.com/sluice/internal/table"
	"example.com/sluice/services/console"
	"example.com/sluice/services/derive"
	"example.com/sluice/services/migrate"
)

// MountConsole serves the console's pages and its operations.
func MountConsole(mux *http.ServeMux, env *parts.Env) {
	h := handlers{env}
	console.Mount(mux)
	console.GraphOp.Handle(mux, viewing(h, h.consoleGraph))
	console.TableOp.Handle(mux, viewing(h, consoleTable))
	console.LineageOp.Handle(mux, viewing(h, func(_ context.Context, view console.View, t control.Target) ([]console.ColumnEdge, error) {
		return view.Lineage(t.Name)
	}))
	console.TimelineOp.Handle(mux, single(h.consoleTimeline))
	console.MigrationOp.Handle(mux, single(h.consoleMigration))
	console.CostsOp.Handle(mux, single(h.consoleCosts))
	console.OutboxOp.Handle(mux, single(h.consoleOutbox))
	console.DownloadOp.Handle(mux, h.consoleDownload)
}

// viewing is the handler of an operation that needs the models and the catalog.
func viewing[Request, Result any](h handlers, do func(context.Context, console.View, Request) (Result, error)) handler[Request, Result] {
	return single(func(ctx context.Context, request Request, _ notes) (none Result, _ error) {
		compiled, err := h.env.Project.Current().Graph.Get(ctx)
		if err != nil {
			return none, err
		}
		catalog, err := h.env.Backends.Catalog(ctx)
		if err != nil {
			return none, err
		}
		return do(ctx, console.View{Graph: compiled.Graph, Catalog: catalog, Now: time.Now()}, request)
	})
}

func (h handlers) consoleGraph(ctx context.Context, view console.View, _ struct{}) (console.Graph, error) {
	list, err := h.env.List(ctx)
	if err != nil {
		return console.Graph{}, err
	}
	dir, err := filepath.Abs(h.env.Backends.Dir)
	return console.Graph{Project: filepath.Base(dir), Metered: h.env.Backends.Config.OnBigQuery(), Nodes: view.Nodes(list)}, err
}

func consoleTable(_ context.Context, view console.View, request control.Target) (card console.TableCard, err error) {
	name, err := table.ParseName(request.Name)
	if err != nil {
		return card, err
	}
	card, err = view.Card(name)
	if m := view.Graph.Model(name); m != nil && err == nil {
		card.Explanation = new(control.Explanation)
		*card.Explanation, err = derive.Explain(view.Graph, m)
	}
	return card, err
}

func (h handlers) consoleTimeline(ctx context.Context, request console.TimelineRequest, _ notes) (console.Timeline, error) {
	r, err := h.reader(ctx)
	if err != nil {
		return console.Timeline{}, err
	}
	return console.ReadTimeline(ctx, r.All, request, time.Now())
}

func (h handlers) consoleCosts(ctx context.Context, model control.Target, _ notes) ([]console.RunCost, error) {
	r, err := h.reader(ctx)
	if err != nil {
		return nil, err
	}
	return console.ReadCosts(ctx, r.All, model.Name)
}

func (h handlers) consoleOutbox(ctx context.Context, _ struct{}, _ notes) (map[string]int64, error) {
	return h.env.OutboxLetters(ctx)
}

func (h handlers) consoleDownload(ctx context.Context, request console.DownloadRequest, reply control.Reply[[]byte]) error {
	q, err := h.analyze(ctx, request.QueryRequest, reply.Note)
	if err != nil {
		return err
	}
	source := func(take func(control.Rows) error) error {
		return control.Batch(q.Schema, h.env.Backends.Query(ctx, q), take)
	}
	return console.Download(ctx, request.Format, source, reply)
}

func (h handlers) consoleMigration(ctx context.Context, _ struct{}, _ notes) (all console.Migrations, err error) {
	all.Phases = migration.Phases
	if all.Messages, err = h.messagesMove(ctx); err != nil {
		all.MessagesError = err.Error()
	}
	all.Work, err = migrate.Status(ctx, filepath.Join(h.env.Backends.Dir, migrate.DefaultState))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		all.WorkError = err.Error()
	}
	return all, nil
}

// messagesMove is nil unless the messages have a store to move to, or have begun to move.
func (h handlers) messagesMove(ctx context.Context) (*control.MessagesMove, error) {
	config := h.env.Project.Current().Messages
	if config == nil {
		return nil, nil
	}
	service, err := h.env.Services.Messages.Get(ctx)
	if err != nil {
		return nil, err
	}
	move, err := service.Migration(ctx)
	if err != nil || move.Phase == migration.Old && config.NextStore == nil {
		return nil, err
	}
	return &move, nil
}
