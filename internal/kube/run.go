package kube

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	batch "k8s.io/api/batch/v1"
	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/sluice/internal/drain"
	"example.com/sluice/internal/model"
)

const (
	pollInterval = time.Second
	// kept is how many of a model's Jobs stay beside a new one.
	kept = 3
)

// Running implements derive.Jobs.
func (j *Jobs) Running(ctx context.Context, m *model.Model) (bool, error) {
	jobs, err := j.list(ctx, m)
	return underWay(jobs) != nil, err
}

// Stop implements derive.Jobs.
func (j *Jobs) Stop(ctx context.Context, m *model.Model) error {
	jobs, err := j.list(ctx, m)
	if job := underWay(jobs); job != nil {
		return j.remove(ctx, *job)
	}
	return err
}

// Run implements derive.Jobs. It replaces a Job that was made for another definition of the model.
func (j *Jobs) Run(ctx context.Context, m *model.Model) error {
	jobs, err := j.list(ctx, m)
	if err != nil {
		return err
	}
	next, stale := 1, jobs[:max(len(jobs)-kept, 0)]
	if job := underWay(jobs); job != nil && job.Annotations[definitionAnnotation] == definition(m) {
		j.log.Info("adopted a job", "model", m.Table.Name, "job", job.Name)
		return j.follow(ctx, job.Name)
	} else if job != nil {
		stale = append(slices.Clone(stale), *job)
	}
	if len(jobs) > 0 {
		next = number(jobs[len(jobs)-1]) + 1
	}
	name, err := j.create(ctx, m, next)
	if err != nil {
		return err
	}
	for _, job := range stale {
		if err := j.remove(ctx, job); err != nil {
			j.log.Warn("an old job was not deleted", "model", m.Table.Name, "error", err)
		}
	}
	return j.follow(ctx, name)
}

// list returns a model's Jobs, oldest first.
func (j *Jobs) list(ctx context.Context, m *model.Model) ([]batch.Job, error) {
	var jobs batch.JobList
	if err := j.batch.Get().Namespace(j.namespace).Resource("jobs").Param("labelSelector", modelLabel+"="+stem(m)).Do(ctx).Into(&jobs); err != nil {
		return nil, fmt.Errorf("list the model's jobs: %w", err)
	}
	slices.SortFunc(jobs.Items, func(a, b batch.Job) int { return cmp.Compare(number(a), number(b)) })
	return jobs.Items, nil
}

func underWay(jobs []batch.Job) *batch.Job {
	if n := len(jobs); n > 0 && ending(jobs[n-1]) == nil && jobs[n-1].DeletionTimestamp == nil {
		return &jobs[n-1]
	}
	return nil
}

// create succeeds too if another scheduler has just made the Job.
func (j *Jobs) create(ctx context.Context, m *model.Model, n int) (name string, err error) {
	var template core.PodTemplate
	if err := j.core.Get().Namespace(j.namespace).Resource("podtemplates").Name(templateName).Do(ctx).Into(&template); err != nil {
		return "", fmt.Errorf("read the jobs' template, which `sluice deploy kubernetes` writes: %w", err)
	}
	if err := checkAccount(m, template); err != nil {
		return "", err
	}
	job, err := newJob(m, n, template.Template)
	if err != nil {
		return "", err
	}
	switch err := j.batch.Post().Namespace(j.namespace).Resource("jobs").Body(job).Do(ctx).Error(); {
	case err == nil:
		j.log.Info("started a job", "model", m.Table.Name, "job", job.Name)
	case apierrors.IsAlreadyExists(err):
		j.log.Info("adopted a job", "model", m.Table.Name, "job", job.Name)
	default:
		return "", fmt.Errorf("create job %s: %w", job.Name, err)
	}
	return job.Name, nil
}

func (j *Jobs) remove(ctx context.Context, job batch.Job) error {
	withPods := &meta.DeleteOptions{PropagationPolicy: new(meta.DeletePropagationBackground)}
	err := j.batch.Delete().Namespace(j.namespace).Resource("jobs").Name(job.Name).Body(withPods).Do(ctx).Error()
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("delete job %s: %w", job.Name, err)
	}
	return nil
}

// follow waits for a Job's end. It outlasts an outage of the API server, which does the Job no harm.
func (j *Jobs) follow(ctx context.Context, name string) error {
	for warned := false; ; {
		if err := drain.Sleep(ctx, pollInterval); err != nil {
			return err
		}
		var job batch.Job
		err := j.batch.Get().Namespace(j.namespace).Resource("jobs").Name(name).Do(ctx).Into(&job)
		switch end := ending(job); {
		case apierrors.IsNotFound(err):
			return fmt.Errorf("job %s was deleted before it ended", name)
		case err != nil && !warned && ctx.Err() == nil:
			warned = true
			j.log.Warn("a job cannot be followed for now", "job", name, "error", err)
		case end == nil:
		case end.Type == batch.JobComplete:
			return nil
		case end.Reason == batch.JobReasonDeadlineExceeded:
			return fmt.Errorf("job %s took longer than its timeout of %v, which counts its wait for a pod; see `kubectl -n %s events --for job/%[1]s`",
				name, time.Duration(*job.Spec.ActiveDeadlineSeconds)*time.Second, j.namespace)
		default:
			return fmt.Errorf("job %s failed: %s", name, j.cause(ctx, job))
		}
	}
}

// cause says how a failed Job's pod ended.
func (j *Jobs) cause(ctx context.Context, job batch.Job) string {
	var pods core.PodList
	err := j.core.Get().Namespace(j.namespace).Resource("pods").Param("labelSelector", batch.ControllerUidLabel+"="+string(job.UID)).Do(ctx).Into(&pods)
	if err != nil {
		return "its pod cannot be read: " + err.Error()
	}
	for _, pod := range pods.Items {
		if pod.Status.Reason != "" {
			return pod.Status.Reason + ": " + pod.Status.Message
		}
		for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			switch end := c.State.Terminated; {
			case end == nil || end.ExitCode == 0:
			case end.Reason == "OOMKilled":
				return "it ran out of memory; raise the model's resources.memory"
			default:
				return strings.TrimSpace(fmt.Sprintf("its pod exited with %d\n%s", end.ExitCode, end.Message))
			}
		}
	}
	return "its pod was deleted"
}
