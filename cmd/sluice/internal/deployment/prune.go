package deployment

import (
	"slices"
	"strings"
)

// The manifests put this label on each of their objects, and on no pod or Job.
const managedByLabel, managedBy = "app.kubernetes.io/managed-by", "sluice"

// What to ask kubectl for, to find the leftovers.
const (
	// Selector and AppliedKinds list what Sluice may have applied.
	Selector     = managedByLabel + "=" + managedBy
	AppliedKinds = "configmaps,serviceaccounts,services,podtemplates,deployments.apps,poddisruptionbudgets.policy," +
		"roles.rbac.authorization.k8s.io,rolebindings.rbac.authorization.k8s.io"
	// WorkloadKinds list what may still need it.
	WorkloadKinds = "pods,replicasets.apps,jobs.batch"
)

// Object is as much of a Kubernetes object as pruning reads.
type Object struct {
	APIVersion, Kind string
	Metadata         struct {
		Name, Namespace, UID string
		Labels               map[string]string
		ManagedFields        []fieldManager
	}
	Spec struct {
		podSpec
		Replicas *int
		Template struct{ Spec podSpec }
	}
	Status struct {
		Phase      string
		Conditions []condition
	}
}

type (
	fieldManager struct{ Operation string }
	condition    struct{ Type, Status string }
	podSpec      struct {
		ServiceAccountName string
		Volumes            []volume
	}
	volume struct{ ConfigMap struct{ Name string } }
)

// String names the object as kubectl does.
func (o Object) String() string {
	kind := strings.ToLower(o.Kind)
	if group, _, grouped := strings.Cut(o.APIVersion, "/"); grouped {
		kind += "." + group
	}
	return kind + "/" + o.Metadata.Name
}

// Namespace returns the one that Sluice's objects were applied to, which an overlay may have changed.
// It is "" if none of the objects is Sluice's.
func Namespace(applied []Object) string {
	for _, o := range applied {
		if o.Metadata.Labels[managedByLabel] == managedBy && o.Metadata.Namespace != "" {
			return o.Metadata.Namespace
		}
	}
	return ""
}

// Leftovers returns those of the labelled objects that were applied once, and not this time. It sets apart the ones
// that a workload still needs, such as the project's files of the pods that are being replaced.
func Leftovers(applied, labelled, workloads []Object) (unused, needed []Object) {
	for _, o := range labelled {
		current := slices.ContainsFunc(applied, func(a Object) bool { return a.Metadata.UID == o.Metadata.UID })
		// A copy that someone has created has the label too.
		wasApplied := slices.Contains(o.Metadata.ManagedFields, fieldManager{Operation: "Apply"})
		switch {
		case current || !wasApplied:
		case slices.ContainsFunc(workloads, o.neededBy):
			needed = append(needed, o)
		default:
			unused = append(unused, o)
		}
	}
	return unused, needed
}

func (o Object) neededBy(workload Object) bool {
	pod := workload.Spec.Template.Spec
	if workload.Kind == "Pod" {
		pod = workload.Spec.podSpec
	}
	switch {
	case workload.ended():
		return false
	case o.Kind == "ServiceAccount":
		return pod.ServiceAccountName == o.Metadata.Name
	case o.Kind == "ConfigMap":
		return slices.ContainsFunc(pod.Volumes, func(v volume) bool { return v.ConfigMap.Name == o.Metadata.Name })
	}
	return false
}

// ended reports whether a pod, ReplicaSet or Job will start no more containers.
func (o Object) ended() bool {
	switch o.Kind {
	case "Pod":
		return o.Status.Phase == "Succeeded" || o.Status.Phase == "Failed"
	case "ReplicaSet":
		return o.Spec.Replicas != nil && *o.Spec.Replicas == 0
	}
	return slices.Contains(o.Status.Conditions, condition{"Complete", "True"}) ||
		slices.Contains(o.Status.Conditions, condition{"Failed", "True"})
}
