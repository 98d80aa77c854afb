// Package commands answers the control API. Each operation finds the parts that it is about, and leaves the work to them.
package commands

import (
	"context"
	"net/http"

	"example.com/sluice/cmd/sluice/internal/parts"
	"example.com/sluice/internal/control"
)

// handlers has a method for each operation.
type handlers struct{ env *parts.Env }

// Mount serves the operations, but for the console's.
func Mount(mux *http.ServeMux, env *parts.Env) {
	h := handlers{env}
	control.Ping.Handle(mux, func(context.Context, struct{}, control.Reply[struct{}]) error { return nil })
	control.Query.Handle(mux, h.query)
	control.Runs.Handle(mux, single(h.runs))
	control.Plan.Handle(mux, single(h.plan))
	control.Foresee.Handle(mux, single(h.foresee))
	control.Doctor.Handle(mux, h.doctor)
	control.Op[featuresRequest, control.Rows](control.Features).Handle(mux, h.getFeatures)
	control.History.Handle(mux, h.featureHistory)
	control.Skew.Handle(mux, h.featureSkew)
	control.Letters.Handle(mux, h.letters)

	// These change, or vouch for, what a back end holds.
	handleOwn(mux, env, control.Verify, h.verify)
	handleOwn(mux, env, control.Status, single(h.status))
	handleOwn(mux, env, control.Run, single(h.run))
	handleOwn(mux, env, control.Pause, single(h.pause))
	handleOwn(mux, env, control.Resume, single(h.resume))
	handleOwn(mux, env, control.Cancel, single(h.cancel))
	handleOwn(mux, env, control.TryOut, single(h.tryOut))
	handleOwn(mux, env, control.Drop, single(h.drop))
	handleOwn(mux, env, control.Snapshot, single(h.snapshot))
	handleOwn(mux, env, control.Skip, single(h.skip))
	handleOwn(mux, env, control.Detach, single(h.detach))
	handleOwn(mux, env, control.Teardown, single(h.teardown))
	handleOwn(mux, env, control.Refill, single(h.refill))
	handleOwn(mux, env, control.DropExport, single(h.dropExport))
	handleOwn(mux, env, control.Migration, single(h.migration))
	handleOwn(mux, env, control.Settle, single(h.settle))
	handleOwn(mux, env, control.Erase, single(env.Erase))
}

type handler[Request, Result any] = func(context.Context, Request, control.Reply[Result]) error

// notes passes on progress or a warning.
type notes = func(string)

// single is the handler of an operation that gives one result.
func single[Request, Result any](do func(context.Context, Request, notes) (Result, error)) handler[Request, Result] {
	return func(ctx context.Context, request Request, reply control.Reply[Result]) error {
		result, err := do(ctx, request, reply.Note)
		if err != nil {
			return err
		}
		return reply.Send(result)
	}
}

// handleOwn serves an operation that is refused where the project's names are another installation's.
func handleOwn[Request, Result any](mux *http.ServeMux, env *parts.Env, op control.Op[Request, Result], handle handler[Request, Result]) {
	op.Handle(mux, func(ctx context.Context, request Request, reply control.Reply[Result]) error {
		if err := env.Gate.Command(ctx); err != nil {
			return err
		}
		return handle(ctx, request, reply)
	})
}

// when ends a message about work that has been ordered.
func (h handlers) when() string {
	if h.env.Supervisor.Running() {
		return ""
	}
	return " when `sluice up` next runs"
}
