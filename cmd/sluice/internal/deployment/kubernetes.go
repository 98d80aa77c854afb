package deployment

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/sluice/deploy"
	"example.com/sluice/internal/model"
	"example.com/sluice/internal/part"
	"example.com/sluice/internal/project"
)

// Cluster says where a project is to run.
type Cluster struct {
	Image, Namespace string
	// ServiceAccounts are those that models may run as, beside the Jobs' own.
	ServiceAccounts []string
}

// Manifests is a folder for `kubectl apply -k`, and what it expects to find in the namespace.
type Manifests struct {
	Files Files
	// Roles are those that the project has work for.
	Roles []string
	// Variables must be keys of the Secret sluice, and SecretFiles of the Secret sluice-files.
	Variables, SecretFiles []string
}

// Kubernetes returns the manifests of a valid project, given its files.
func Kubernetes(files Files, cluster Cluster) (Manifests, error) {
	p, _ := project.LoadFiles(files) // the caller has reported its faults
	written := settings(project.WrittenConfig(files))
	needed := neededRoles(p, written)
	err := errors.Join(cluster.check(), written.vet(files).Err(), checkShared(p, written, needed))
	if runsJobs(p, written) {
		err = errors.Join(err, cluster.checkAccounts(p))
	}
	if err != nil {
		return Manifests{}, err
	}
	archive, err := pack(files)
	if err != nil {
		return Manifests{}, err
	}
	m := Manifests{Files: Files{archiveFile: archive}}
	if err := m.copyBase(); err != nil {
		return m, err
	}
	if m.Files[kustomizationFile], m.Files[accountsFile], err = overlay(p, written, needed, cluster); err != nil {
		return m, err
	}
	for _, name := range slices.Sorted(maps.Keys(needed)) {
		if needed[name] {
			m.Roles = append(m.Roles, name)
		}
	}
	for name, optional := range written.variables() {
		if !optional {
			m.Variables = append(m.Variables, name)
		}
	}
	slices.Sort(m.Variables)
	m.SecretFiles, _ = written.secretFilesOf(part.Console)
	return m, nil
}

// Write refuses a folder that has a kustomization of someone's own.
func (m Manifests) Write(dir string) error {
	if old, err := os.ReadFile(filepath.Join(dir, kustomizationFile)); err == nil && !bytes.HasPrefix(old, []byte(strings.TrimSpace(generated))) {
		return fmt.Errorf("%s has a %s that Sluice did not write; choose another folder", dir, kustomizationFile)
	}
	return m.Files.Write(dir)
}

// Outermost returns the folder to apply: the operator's overlay, if there is one beside the manifests.
func Outermost(dir string) string {
	overlay := filepath.Join(dir, "..", "overlay")
	if _, err := os.Stat(filepath.Join(overlay, kustomizationFile)); err == nil {
		return overlay
	}
	return dir
}

func (m Manifests) copyBase() error {
	return fs.WalkDir(deploy.Kubernetes, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			m.Files[strings.TrimPrefix(name, "kubernetes/")], err = deploy.Kubernetes.ReadFile(name)
		}
		return err
	})
}

// neededRoles has an entry for every role.
func neededRoles(p *project.Project, written settings) map[string]bool {
	exports := slices.ContainsFunc(p.Models, func(m *model.Spec) bool { return m.Export != nil }) ||
		slices.ContainsFunc(p.Sources, func(s project.Source) bool { return len(s.Exports) > 0 }) ||
		slices.ContainsFunc(p.Topics, func(t project.Topic) bool { return t.Export != nil })
	return map[string]bool{
		"capture": len(p.Sources) > 0, "registry": !written.has("registry.url"), "ingest": len(p.Topics) > 0, "messages": p.Messages != nil,
		"load": true, "derive": true, "export": exports || len(p.ChangesTopics()) > 0,
		"sink": exports, "features": exports, "console": true,
	}
}

// checkShared refuses an embedded back end, of which each pod would have its own, and a server that pods cannot offer.
func checkShared(p *project.Project, written settings, needed map[string]bool) error {
	var errs []error
	for _, need := range []struct {
		key, what string
		used      bool
	}{
		{"kafka.brokers", "broker", true},
		{"warehouse.bigquery.project", "warehouse", true},
		{"store.hosts", "store", needed["sink"] || needed["messages"]},
	} {
		if need.used && !written.has(need.key) {
			errs = append(errs, fmt.Errorf("sluice.yaml: pods cannot share the embedded %s; set %s", need.what, need.key))
		}
	}
	if !p.Security.MayExpose() && len(written.under("security.allow_insecure").variables()) == 0 {
		errs = append(errs, errors.New("sluice.yaml: pods listen beyond loopback; set security.tls and security.tokens, or else security.allow_insecure"))
	}
	if needed["messages"] && p.Security.TLS != nil && !written.has("security.tls.server_name") {
		errs = append(errs, errors.New("sluice.yaml: the message service's pods call each other by IP address; set security.tls.server_name to a name in the certificate"))
	}
	return errors.Join(errs...)
}
