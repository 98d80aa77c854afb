package deployment

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/sluice/internal/project"
)

// jobsAccount is the service account of a Job whose model names none.
const jobsAccount = "sluice"

// builtInAccounts exist whatever is allowed.
var builtInAccounts = []string{"default", jobsAccount, "sluice-derive", "sluice-serving"}

// checkAccounts refuses a model that would run as a service account which whoever deploys has not allowed.
func (c Cluster) checkAccounts(p *project.Project) error {
	var errs []error
	for _, name := range c.ServiceAccounts {
		if !project.KubernetesName.MatchString(name) {
			errs = append(errs, fmt.Errorf("--allow-service-account: %q is not at most 63 lower-case letters, digits or inner hyphens", name))
		}
	}
	for _, m := range p.Models {
		name := m.Pod.ServiceAccount
		if m.Schedule != nil && name != "" && name != jobsAccount && !slices.Contains(c.ServiceAccounts, name) {
			errs = append(errs, fmt.Errorf("%s: %s would run as the service account %s; if it may, add --allow-service-account %[3]s",
				m.Origin.At("service_account"), m.Name, name))
		}
	}
	return errors.Join(errs...)
}

func (c Cluster) allowedAccounts() []string {
	return slices.Compact(slices.Sorted(slices.Values(c.ServiceAccounts)))
}

// allowAccounts returns a patch that lists the accounts on the Jobs' template, where the scheduler looks for them.
func (c Cluster) allowAccounts() string {
	const add = "- {op: add, path: /metadata/annotations, value: {sluice/service-accounts: %q}}\n"
	return fmt.Sprintf(add, strings.Join(c.allowedAccounts(), ","))
}

// accounts returns the manifests of the allowed accounts that the base lacks.
func (c Cluster) accounts() string {
	var text strings.Builder
	for _, name := range c.allowedAccounts() {
		if !slices.Contains(builtInAccounts, name) {
			fmt.Fprintf(&text, "---\napiVersion: v1\nkind: ServiceAccount\nmetadata: {name: %q}\nautomountServiceAccountToken: false\n", name)
		}
	}
	return text.String()
}
