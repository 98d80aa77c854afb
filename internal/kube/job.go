package kube

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	batch "k8s.io/api/batch/v1"
	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/sluice/internal/model"
)

const (
	// templateName is the PodTemplate of every Job, and container the one in it that runs Sluice.
	templateName, container = "sluice-run", "sluice"

	// modelLabel holds the stem of the names of a model's Jobs.
	modelLabel           = "sluice/model"
	modelAnnotation      = "sluice/model"
	definitionAnnotation = "sluice/definition"
	// accountsAnnotation lists, on the template, the other service accounts that models may run as.
	accountsAnnotation = "sluice/service-accounts"

	// defaultTimeout is as long as BigQuery lets a query run. It also ends a Job whose pod never starts.
	defaultTimeout = 6 * time.Hour
	// keptFor is how long the last Jobs of a model stay, with their logs.
	keptFor = 24 * time.Hour
)

var notInNames = regexp.MustCompile(`[^a-z0-9]+`)

// stem tells apart models whose names differ only in what Kubernetes does not allow, and leaves room for a number.
func stem(m *model.Model) string {
	name := m.Table.Name.String()
	plain := notInNames.ReplaceAllString(strings.ToLower(name), "-")
	return fmt.Sprintf("%s-%.5x", strings.Trim(plain[:min(len(plain), 40)], "-"), sha256.Sum256([]byte(name)))
}

func number(job batch.Job) int {
	n, _ := strconv.Atoi(job.Name[strings.LastIndex(job.Name, "-")+1:]) // a Job that was made by hand counts as the oldest
	return n
}

// checkAccount goes by the template, which the scheduler cannot change, and not by the project that it was given.
func checkAccount(m *model.Model, template core.PodTemplate) error {
	name, allowed := m.Spec.Pod.ServiceAccount, strings.Split(template.Annotations[accountsAnnotation], ",")
	if name == "" || name == "sluice" || name == template.Template.Spec.ServiceAccountName || slices.Contains(allowed, name) {
		return nil
	}
	return fmt.Errorf("models may not run as the service account %s; if they should, deploy with --allow-service-account %[1]s", name)
}

// newJob makes a model's nth Job. Kubernetes does not retry it: the scheduler logs the failure and backs off.
func newJob(m *model.Model, n int, template core.PodTemplateSpec) (*batch.Job, error) {
	i := slices.IndexFunc(template.Spec.Containers, func(c core.Container) bool { return c.Name == container })
	if i < 0 {
		return nil, fmt.Errorf("PodTemplate %s has no container named %s; apply what `sluice deploy kubernetes` writes", templateName, container)
	}
	c, pod := &template.Spec.Containers[i], m.Spec.Pod
	c.Args = append(c.Args, m.Table.Name.String())
	if pod.MilliCPU > 0 {
		reserve(&c.Resources, core.ResourceCPU, resource.NewMilliQuantity(pod.MilliCPU, resource.DecimalSI))
	}
	if pod.Memory > 0 {
		reserve(&c.Resources, core.ResourceMemory, resource.NewQuantity(pod.Memory, resource.BinarySI))
	}
	template.Spec.ServiceAccountName = cmp.Or(pod.ServiceAccount, template.Spec.ServiceAccountName)
	template.Spec.DeprecatedServiceAccount, template.Spec.RestartPolicy = "", core.RestartPolicyNever

	labels := map[string]string{modelLabel: stem(m)}
	maps.Copy(labels, template.Labels)
	template.Labels = labels
	return &batch.Job{
		ObjectMeta: meta.ObjectMeta{
			Name: fmt.Sprintf("%s-%d", stem(m), n), Labels: labels,
			Annotations: map[string]string{modelAnnotation: m.Table.Name.String(), definitionAnnotation: definition(m)},
		},
		Spec: batch.JobSpec{
			Template: template, BackoffLimit: new(int32(0)), TTLSecondsAfterFinished: new(int32(keptFor.Seconds())),
			ActiveDeadlineSeconds: new(int64(math.Ceil(cmp.Or(m.Spec.Timeout, defaultTimeout).Seconds()))),
		},
	}, nil
}

// definition changes with an edit that makes a Job under way useless, or that may be meant to let it start.
func definition(m *model.Model) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, m.Fingerprint, m.Spec.Pod, m.Spec.Timeout)))
}

// reserve sets both the request and the limit.
func reserve(r *core.ResourceRequirements, name core.ResourceName, amount *resource.Quantity) {
	for _, list := range []*core.ResourceList{&r.Requests, &r.Limits} {
		if *list == nil {
			*list = core.ResourceList{}
		}
		(*list)[name] = *amount
	}
}

// ending returns the condition with which a Job has ended, or nil.
func ending(job batch.Job) *batch.JobCondition {
	for _, c := range job.Status.Conditions {
		if (c.Type == batch.JobComplete || c.Type == batch.JobFailed) && c.Status == core.ConditionTrue {
			return &c
		}
	}
	return nil
}
