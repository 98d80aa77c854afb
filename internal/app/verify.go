package app

import (
	"context"

	"example.com/sluice/internal/control"
	"example.com/sluice/services/derive"
)

func (n *node) verify(ctx context.Context, target control.Target, reply control.Reply[control.Verdict]) error {
	if n.namesSource(target.Name) {
		return n.verifySource(ctx, target, reply)
	}
	config, m, err := n.findModel(ctx, target.Name)
	if err != nil {
		return err
	}
	difference, err := derive.Verify(ctx, config, m.Table.Name)
	if err != nil {
		return err
	}
	return reply.Send(control.Verdict{Table: m.Table.Name.String(), Against: "its query", Difference: difference})
}
