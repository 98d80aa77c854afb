package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"

	"example.com/sluice/cmd/sluice/internal/deployment"
)

// apply is done by the server, since a large project would not fit in the annotation that kubectl otherwise keeps.
func (c *cli) apply(ctx context.Context, dir string) error {
	applied, err := c.kubectlObjects(ctx, "apply", "--server-side", "--force-conflicts", "--kustomize="+dir)
	if err != nil {
		return err
	}
	for _, o := range applied {
		fmt.Fprintln(c.out, "applied", o)
	}
	if err := c.prune(ctx, applied); err != nil {
		return fmt.Errorf("the manifests are applied, but what they no longer have is not removed: %w", err)
	}
	return nil
}

// prune deletes what earlier runs applied to the same namespace, and this one did not.
func (c *cli) prune(ctx context.Context, applied []deployment.Object) error {
	namespace := deployment.Namespace(applied)
	if namespace == "" {
		return nil
	}
	in := "--namespace=" + namespace
	labelled, err := c.kubectlObjects(ctx, "get", deployment.AppliedKinds, in, "--selector="+deployment.Selector, "--show-managed-fields")
	if err != nil {
		return err
	}
	workloads, err := c.kubectlObjects(ctx, "get", deployment.WorkloadKinds, in)
	if err != nil {
		return err
	}
	unused, needed := deployment.Leftovers(applied, labelled, workloads)
	for _, o := range needed {
		fmt.Fprintf(c.out, "kept %s, which pods still need; a later --apply removes it\n", o)
	}
	for _, o := range unused {
		if _, err := c.kubectl(ctx, "delete", o.String(), in, "--ignore-not-found", "--wait=false"); err != nil {
			return err
		}
		fmt.Fprintln(c.out, "removed", o)
	}
	return nil
}

func (c *cli) kubectlObjects(ctx context.Context, args ...string) ([]deployment.Object, error) {
	printed, err := c.kubectl(ctx, append(args, "--output=json")...)
	if err != nil {
		return nil, err
	}
	var list struct{ Items []deployment.Object }
	if err := json.Unmarshal(printed, &list); err != nil {
		return nil, fmt.Errorf("read what kubectl %s printed: %w", args[0], err)
	}
	return list.Items, nil
}

func (c *cli) kubectl(ctx context.Context, args ...string) ([]byte, error) {
	command := exec.CommandContext(ctx, "kubectl", args...)
	command.Stderr = c.errOut
	printed, err := command.Output()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return nil, errors.New("--apply needs kubectl, which is not on the PATH")
	case err != nil:
		return nil, fmt.Errorf("kubectl %s: %w", args[0], err)
	}
	return printed, nil
}
