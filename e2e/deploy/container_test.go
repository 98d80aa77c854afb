package deploy

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	core "k8s.io/api/core/v1"

	"example.com/sluice/internal/sluicetest"
)

// errMissing is an object that a pod waits for.
var errMissing = errors.New("missing")

// prepare fills the pod's volumes and runs its init containers. It returns what makes the main one's command.
func (p *pod) prepare() (main func() *exec.Cmd, err error) {
	for _, c := range slices.Concat(p.Spec.InitContainers, p.Spec.Containers) {
		if main != nil {
			if printed, err := main().CombinedOutput(); err != nil {
				return nil, fmt.Errorf("an init container: %w\n%s", err, printed)
			}
		}
		if main, err = p.container(c); err != nil {
			return nil, err
		}
	}
	return main, nil
}

func (p *pod) container(c core.Container) (func() *exec.Cmd, error) {
	if c.Image != "acme/sluice:test" || len(c.Command) > 0 {
		return nil, fmt.Errorf("container %s does not run the image that was asked for", c.Name)
	}
	env := []string{"TMPDIR=" + filepath.Join(p.root, "tmp")}
	for _, mount := range c.VolumeMounts {
		volume := p.Spec.Volumes[slices.IndexFunc(p.Spec.Volumes, func(v core.Volume) bool { return v.Name == mount.Name })]
		dir := filepath.Join(p.root, mount.MountPath)
		if err := p.fill(dir, volume); err != nil {
			return nil, err
		}
		if volume.Projected != nil { // the token, which a process finds only under the real root
			env = append(env, "KUBECONFIG="+filepath.Join(dir, "config"))
		}
	}
	// The pod's network and file system are its address and its folder.
	replacements := []string{"--listen=:", "--listen=" + p.ip + ":"}
	for _, e := range c.Env {
		value, err := p.valueOf(e)
		if err != nil {
			return nil, err
		}
		env, replacements = append(env, e.Name+"="+value), append(replacements, "$("+e.Name+")", value)
	}
	args := slices.Clone(c.Args)
	for i := range args {
		if args[i] = strings.NewReplacer(replacements...).Replace(args[i]); filepath.IsAbs(args[i]) {
			args[i] = filepath.Join(p.root, args[i])
		}
	}
	return func() *exec.Cmd {
		command := exec.Command(sluicetest.Binary, args...)
		command.Dir, command.Env = filepath.Join(p.root, c.WorkingDir), env
		return command
	}, nil
}

func (p *pod) fill(dir string, volume core.Volume) error {
	var object struct{ Data, BinaryData map[string][]byte }
	err, mode := os.MkdirAll(dir, 0o777), os.FileMode(0o644)
	switch {
	case err != nil:
	case volume.Projected != nil:
		err = p.kubelet.admit(p.Spec.ServiceAccountName, filepath.Join(dir, "config"))
	case volume.ConfigMap != nil:
		err = p.fetch("configmaps", volume.ConfigMap.Name, nil, &object)
		object.Data = object.BinaryData
	case volume.Secret != nil:
		err, mode = p.fetch("secrets", volume.Secret.SecretName, volume.Secret.Optional, &object), os.FileMode(*volume.Secret.DefaultMode)
		if items := volume.Secret.Items; len(items) > 0 {
			maps.DeleteFunc(object.Data, func(key string, _ []byte) bool { return !slices.Contains(items, core.KeyToPath{Key: key, Path: key}) })
		}
	}
	for name, data := range object.Data {
		os.Remove(filepath.Join(dir, name))
		err = cmp.Or(err, os.WriteFile(filepath.Join(dir, name), data, mode))
	}
	return err
}

func (p *pod) fetch(resource, name string, optional *bool, object any) error {
	if err := p.kubelet.call(http.MethodGet, inNamespace(resource, name), nil, object); err != nil && (optional == nil || !*optional) {
		return fmt.Errorf("%w: %w", errMissing, err)
	}
	return nil
}

func (p *pod) valueOf(e core.EnvVar) (string, error) {
	switch from := e.ValueFrom; {
	case from == nil:
		return e.Value, nil
	case from.SecretKeyRef != nil:
		var secret core.Secret
		ref := from.SecretKeyRef
		err := p.fetch("secrets", ref.Name, ref.Optional, &secret)
		if _, has := secret.Data[ref.Key]; err == nil && !has && (ref.Optional == nil || !*ref.Optional) {
			err = fmt.Errorf("secret %s has no key %s", ref.Name, ref.Key)
		}
		return string(secret.Data[ref.Key]), err
	case from.FieldRef.FieldPath == "status.podIP":
		return p.ip, nil
	default:
		return p.Labels[strings.Split(from.FieldRef.FieldPath, "'")[1]], nil
	}
}
