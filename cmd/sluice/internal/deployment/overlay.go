package deployment

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"example.com/sluice/internal/part"
	"example.com/sluice/internal/project"
)

const (
	kustomizationFile = "kustomization.yaml"
	archiveFile       = "project.tar.gz"
	accountsFile      = "accounts.yaml"
	generated         = "# Written by `sluice deploy kubernetes`, which replaces it. Keep changes in ../overlay.\n"
)

var imageSpelling = regexp.MustCompile(`^((?:[\w.-]+(?::\d+)?/)?[a-z0-9][a-z0-9._/-]*)(?::(\w[\w.-]*))?(?:@(sha256:[0-9a-f]{64}))?$`)

func (c Cluster) check() (err error) {
	if !project.KubernetesName.MatchString(c.Namespace) {
		err = fmt.Errorf("--namespace: %q is not at most 63 lower-case letters, digits or inner hyphens", c.Namespace)
	} else if c.Namespace == "default" || strings.HasPrefix(c.Namespace, "kube-") {
		err = fmt.Errorf("--namespace: the manifests own their namespace and restrict its pods, so it cannot be %s", c.Namespace)
	}
	if !imageSpelling.MatchString(c.Image) {
		err = errors.Join(err, fmt.Errorf("--image: %q is not an image's name, such as acme/sluice:1.0", c.Image))
	}
	return err
}

// The parts of kustomize's format that the overlay uses.
type (
	kustomization struct {
		APIVersion string      `json:"apiVersion"`
		Kind       string      `json:"kind"`
		Namespace  string      `json:"namespace"`
		Resources  []string    `json:"resources"`
		Components []string    `json:"components,omitempty"`
		Labels     []labels    `json:"labels"`
		Images     []image     `json:"images"`
		ConfigMaps []configMap `json:"configMapGenerator"`
		Patches    []patch     `json:"patches,omitempty"`
	}
	labels struct {
		Pairs map[string]string `json:"pairs"`
	}
	image struct {
		Name    string `json:"name"`
		NewName string `json:"newName"`
		NewTag  string `json:"newTag,omitempty"`
		Digest  string `json:"digest,omitempty"`
	}
	configMap struct {
		Name  string   `json:"name"`
		Files []string `json:"files"`
	}
	patch struct {
		Target target `json:"target"`
		Patch  string `json:"patch"`
	}
	target struct {
		Kind          string `json:"kind,omitempty"`
		LabelSelector string `json:"labelSelector,omitempty"`
	}
)

// overlay returns the kustomization, and the service accounts that models may name.
func overlay(p *project.Project, written settings, needed map[string]bool, cluster Cluster) (text, accounts []byte, err error) {
	parts := imageSpelling.FindStringSubmatch(cluster.Image)
	k := kustomization{
		APIVersion: "kustomize.config.k8s.io/v1beta1", Kind: "Kustomization", Namespace: cluster.Namespace, Resources: []string{"base"},
		Labels:     []labels{{Pairs: map[string]string{managedByLabel: managedBy}}},
		Images:     []image{{Name: "sluice", NewName: parts[1], NewTag: parts[2], Digest: parts[3]}},
		ConfigMaps: []configMap{{Name: "sluice-project", Files: []string{archiveFile}}},
	}
	const container = "/spec/template/spec/containers/0"
	for _, role := range slices.Sorted(maps.Keys(needed)) {
		if !needed[role] {
			// Leaving it out would leave its pods running, if an earlier version of the project needed it.
			k.patch(deploymentOf(role), "- {op: replace, path: /spec/replicas, value: 0}")
		}
	}
	if p.Security.TLS != nil {
		k.patch(target{Kind: "Deployment"}, strings.ReplaceAll(overTLS, "CONTAINER", container))
	}
	for _, role := range part.AllRoles() {
		own := addVariables(container+"/env/-", written.variablesOf(role)) + addSecretFiles(written.secretFilesOf(role))
		k.patch(deploymentOf(string(role)), own)
	}

	accounts = []byte(generated)
	if runsJobs(p, written) {
		k.Components = []string{"jobs"}
		k.patch(target{Kind: "PodTemplate"}, cluster.allowAccounts())
		const env = "/template/spec/containers/0/env"
		if adds := addVariables(env+"/-", written.under("warehouse", "dataset_prefix", "derive").variables()); adds != "" {
			k.patch(target{Kind: "PodTemplate"}, "- {op: add, path: "+env+", value: []}\n"+adds)
		}
		if allowed := cluster.accounts(); allowed != "" {
			accounts, k.Resources = append(accounts, allowed...), append(k.Resources, accountsFile)
		}
	}
	text, err = yaml.Marshal(k)
	return append([]byte(generated), text...), accounts, err
}

// runsJobs is true too if a variable chooses the runner.
func runsJobs(p *project.Project, written settings) bool {
	return p.Runner == project.KubernetesRunner || len(written.under("runner").variables()) > 0
}

func deploymentOf(role string) target {
	return target{Kind: "Deployment", LabelSelector: "app.kubernetes.io/component=" + role}
}

func (k *kustomization) patch(t target, text string) {
	if text != "" {
		k.Patches = append(k.Patches, patch{t, text})
	}
}

const overTLS = `- {op: test, path: CONTAINER/env/2/name, value: SLUICE_SCHEME}
- {op: replace, path: CONTAINER/env/2/value, value: https}
- {op: add, path: CONTAINER/startupProbe/httpGet/scheme, value: HTTPS}
- {op: add, path: CONTAINER/livenessProbe/httpGet/scheme, value: HTTPS}
- {op: add, path: CONTAINER/readinessProbe/httpGet/scheme, value: HTTPS}
`
