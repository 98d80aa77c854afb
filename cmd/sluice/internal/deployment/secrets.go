package deployment

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"example.com/sluice/internal/part"
	"example.com/sluice/internal/project"
)

// secretsFolder is where a pod has its files of the Secret sluice-files, within projectFolder.
const secretsFolder, projectFolder = "secrets", "/project"

// variablesOf returns the variables that a role's pods get.
func (s settings) variablesOf(role part.Role) map[string]bool {
	roles := part.Roles{role}
	spare := roles.SpareSecrets()
	withheld := func(w project.Written) bool {
		return slices.Contains(spare, w.Path) || strings.HasPrefix(w.Path, "sources.") && !roles.Use(w.Path)
	}
	return slices.DeleteFunc(slices.Clone(s), withheld).variables()
}

// secretFilesOf returns the keys of the Secret sluice-files that a role reads. It may read any, if it connects to a
// source whose URL has a variable, since that can name files too.
func (s settings) secretFilesOf(role part.Role) (keys []string, all bool) {
	for _, w := range s {
		if !(part.Roles{role}).Use(w.Path) {
			continue
		}
		all = all || strings.HasPrefix(w.Path, "sources.") && strings.HasSuffix(w.Path, ".url") && len(w.Variables) > 0
		for _, file := range filesOf(w) {
			if key, ok := secretFile(file); ok {
				keys = append(keys, key)
			}
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys), all
}

// secretFile returns the key that a pod's path has in the Secret sluice-files.
func secretFile(file string) (key string, ok bool) {
	if !path.IsAbs(file) {
		file = path.Join(projectFolder, file)
	}
	return path.Base(file), path.Dir(file) == path.Join(projectFolder, secretsFolder)
}

// addVariables returns a patch that takes each variable from the Secret sluice. Their names are ASCII words.
func addVariables(path string, optional map[string]bool) string {
	const add = "- op: add\n  path: %s\n  value: {name: %q, valueFrom: {secretKeyRef: {name: sluice, key: %[2]q, optional: %t}}}\n"
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(optional)) {
		fmt.Fprintf(&text, add, path, name, optional[name])
	}
	return text.String()
}

// mountFiles takes the volume's items. Its mode is 0440.
const mountFiles = `- op: add
  path: /spec/template/spec/volumes/-
  value: {name: files, secret: {secretName: sluice-files, optional: true, defaultMode: 288%s}}
- op: add
  path: /spec/template/spec/containers/0/volumeMounts/-
  value: {name: files, mountPath: /project/secrets, readOnly: true}
`

// addSecretFiles returns a patch that mounts some keys of the Secret sluice-files, or all. A volume that lists none has all.
func addSecretFiles(keys []string, all bool) string {
	if all {
		return fmt.Sprintf(mountFiles, "")
	}
	if len(keys) == 0 {
		return ""
	}
	items := make([]string, len(keys))
	for i, key := range keys {
		items[i] = fmt.Sprintf("{key: %q, path: %[1]q}", key)
	}
	return fmt.Sprintf(mountFiles, ", items: ["+strings.Join(items, ", ")+"]")
}
