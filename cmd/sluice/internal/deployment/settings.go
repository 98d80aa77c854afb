package deployment

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/project"
	"example.com/sluice/internal/project/document"
)

// settings are the values of sluice.yaml as written, since a cluster has other variables than the machine that deploys.
type settings []project.Written

// under returns the values at or below any of the keys.
func (s settings) under(keys ...string) (found settings) {
	for _, w := range s {
		if slices.ContainsFunc(keys, func(key string) bool { return w.Path == key || strings.HasPrefix(w.Path, key+".") }) {
			found = append(found, w)
		}
	}
	return found
}

func (s settings) has(key string) bool { return len(s.under(key)) > 0 }

// variables tells, for each variable in use, whether it may be left unset.
func (s settings) variables() map[string]bool {
	optional := map[string]bool{}
	for _, w := range s {
		for _, v := range w.Variables {
			was, seen := optional[v.Name]
			optional[v.Name] = v.Optional && (was || !seen)
		}
	}
	return optional
}

var (
	secretKey     = regexp.MustCompile(`^(security\.tokens\..*|derive\.webhook|.*\.(password|client_secret|hash_key))$`)
	passwordInURL = regexp.MustCompile(`(?i)://[^/@:]*:[^@]+@|[?&][a-z_]*(password|secret|token)=[^&]`)
	fileInURL     = regexp.MustCompile(`(?i)[?&](?:sslrootcert|sslcert|sslkey|ssl-ca|ssl-cert|ssl-key|tlsCAFile|tlsCertificateKeyFile)=([^&]+)`)
	comment       = regexp.MustCompile(`(?:^|\s)#.*`)
	variable      = regexp.MustCompile(`\$\{\w+\}`)
)

// vet refuses what would put a secret into a manifest, and files that a pod would not have.
func (s settings) vet(files Files) (faults fault.List) {
	for _, w := range s {
		switch text := strings.TrimSpace(w.Literal); {
		case w.Path == "messages.advertise":
			faults.Addf(w.At, "each pod advertises its own address; remove messages.advertise")
		case strings.HasSuffix(w.Path, "_file") && !namesItsFile(w):
			faults.Addf(w.At, "a pod gets only the files that its settings name, and a variable hides this one; "+
				"write %s as %s/NAME, or give that as the variable's default", w.Path, secretsFolder)
		case text == "":
		case secretKey.MatchString(w.Path) && (len(w.Variables) == 0 || w.Variables[0].Optional), passwordInURL.MatchString(text):
			faults.Addf(w.At, "%s holds a secret, which would be copied into a ConfigMap; write ${NAME} with no default, and put NAME in the Secret sluice", w.Path)
		}
		for _, file := range filesOf(w) {
			if (len(w.Variables) == 0 || file != w.Literal) && !path.IsAbs(file) && path.Dir(path.Clean(file)) != secretsFolder {
				faults.Addf(w.At, "pods will not have the file %s; move it to %s/%s, where they mount the Secret sluice-files", file, secretsFolder, path.Base(file))
			}
		}
	}
	for _, name := range project.ConfigFiles {
		for i, line := range strings.Split(string(files[name]), "\n") {
			if passwordInURL.MatchString(variable.ReplaceAllString(comment.FindString(line), "")) {
				faults.Addf(fault.Position{File: name, Line: i + 1, Column: 1}, "this comment holds a password, which would be copied into a ConfigMap; remove it")
			}
		}
	}
	return faults
}

// namesItsFile reports whether a path is known without the cluster's variables, or else lies outside the project.
func namesItsFile(w project.Written) bool {
	required := slices.ContainsFunc(w.Variables, func(v document.Variable) bool { return !v.Optional })
	_, secret := secretFile(w.Literal)
	return len(w.Variables) == 0 || !required && secret || path.IsAbs(w.Literal) && !secret
}

// filesOf returns the paths that a value gives.
func filesOf(w project.Written) (files []string) {
	if strings.HasSuffix(w.Path, "_file") && w.Literal != "" {
		return []string{w.Literal}
	}
	for _, option := range fileInURL.FindAllStringSubmatch(w.Literal, -1) {
		if option[1] != "system" { // PostgreSQL's word for the system's authorities
			files = append(files, option[1])
		}
	}
	return files
}
