package dbt

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// dbt loads every module on its path whose name begins with dbt_.
const pluginName = "dbt_sluice_import"

//go:embed dbt_sluice_import.py
var plugin []byte

// compile has dbt compile all that it can, and leaves the result in the manifest.
func (m *importer) compile(ctx context.Context) error {
	if _, err := os.Stat(filepath.Join(m.From, "dbt_project.yml")); err != nil {
		return fmt.Errorf("%s has no dbt_project.yml; name the folder of a dbt project", m.From)
	}
	work, err := os.MkdirTemp("", "sluice-dbt-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	lookUps, err := m.serveLookUps(filepath.Join(work, "target"))
	if err != nil {
		return err
	}
	defer lookUps.close()
	if err := m.writeProfile(work, lookUps); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(work, pluginName+".py"), plugin, 0o600); err != nil {
		return err
	}
	m.Note("dbt is reading the project")
	manifestFile := filepath.Join(work, "target", "manifest.json")
	if _, err := m.run(ctx, work, "parse"); err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(work, pluginName+".loaded")); err != nil {
		return fmt.Errorf("%s loads no Python plugin, without which its packages may compile to other SQL than they run; use dbt Core",
			m.Program)
	}
	if m.manifest, err = readJSON[manifest](manifestFile); err != nil {
		return err
	}
	if err := lookUps.while(m.place); err != nil {
		return err
	}
	for m.Note("dbt is compiling it"); ; {
		id, err := m.run(ctx, work, append([]string{"compile", "--full-refresh"}, m.selection()...)...)
		failed := m.manifest.node(id)
		if err == nil {
			break
		} else if failed == nil || m.isLeftOut(failed) || ctx.Err() != nil {
			return err
		}
		m.Note("dbt cannot compile " + failed.String() + ", and tries again without it")
		m.leaveOut(failed, err.Error())
	}
	return lookUps.while(func() error {
		compiled, err := readJSON[manifest](manifestFile)
		if err != nil {
			return err
		}
		for id, n := range compiled.Nodes {
			if parsed := m.manifest.Nodes[id]; parsed != nil {
				parsed.Compiled, parsed.Ephemerals = n.Compiled, n.Ephemerals
			}
		}
		m.manifest.Metadata = compiled.Metadata
		return nil
	})
}

// selection names the models and data tests that have not been left out.
func (m *importer) selection() []string {
	args := []string{
		"--indirect-selection", "empty", "--select", "resource_type:model", "resource_type:test", "--exclude", "resource_type:unit_test",
	}
	for _, n := range m.manifest.all("") {
		if m.isLeftOut(n) && (n.Kind == "model" || n.Kind == "test") {
			args = append(args, "resource_type:"+n.Kind+",fqn:"+strings.ReplaceAll(strings.Join(n.Path, "."), " ", "?"))
		}
	}
	return args
}

const profileName = "sluice_import"

// writeProfile gives dbt a token and an address of ours, so that it looks for no credentials.
func (m *importer) writeProfile(work string, lookUps *lookUps) error {
	type profile struct {
		Target  string                       `json:"target"`
		Outputs map[string]map[string]string `json:"outputs"`
	}
	text, err := json.Marshal(map[string]profile{profileName: {m.Target, map[string]map[string]string{m.Target: {
		"type": "bigquery", "method": "oauth-secrets", "token": lookUps.token, "api_endpoint": lookUps.url,
		"project": m.Project, "dataset": m.Dataset,
	}}}})
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(work, "profiles.yml"), text, 0o600)
}

// run runs dbt, which writes only in the work folder. With an error it returns the node that failed, if one did.
func (m *importer) run(ctx context.Context, work string, args ...string) (failed string, _ error) {
	args = append(args, "--profiles-dir", work, "--profile", profileName, "--target", m.Target,
		"--target-path", filepath.Join(work, "target"), "--log-path", work, "--log-level-file", "none",
		"--log-format", "json", "--log-level", "debug", "--no-use-colors", "--no-send-anonymous-usage-stats", "--write-json", "--no-defer")
	if m.Vars != "" {
		args = append(args, "--vars", m.Vars)
	}
	program, err := exec.LookPath(m.Program)
	if err == nil {
		program, err = filepath.Abs(program)
	}
	if err != nil {
		return "", fmt.Errorf("%s is not installed; run `pip install dbt-bigquery`, or name the program with --dbt", m.Program)
	}
	command := exec.CommandContext(ctx, program, append(args, "--project-dir", ".")...)
	command.Dir, command.Env = m.From, append(os.Environ(), "DO_NOT_TRACK=1", "no_proxy=127.0.0.1", "NO_PROXY=127.0.0.1")
	searched := append(filepath.SplitList(os.Getenv("PYTHONPATH")), work)
	command.Env = append(command.Env, "PYTHONPATH="+strings.Join(searched, string(os.PathListSeparator)))
	output, err := command.CombinedOutput()
	if err == nil || ctx.Err() != nil {
		return "", ctx.Err()
	}
	failed, message := readFailure(output)
	if strings.Contains(message, "Could not find adapter type") {
		message += "; run `pip install dbt-bigquery`"
	}
	return failed, fmt.Errorf("dbt %s failed: %s", args[0], cmp.Or(message, err.Error()))
}

// readFailure finds in dbt's log the first node that failed, and the last error.
func readFailure(log []byte) (failed, message string) {
	var plain []string
	for line := range bytes.Lines(log) {
		var event struct {
			Info struct{ Name, Level, Msg string }
			Data struct {
				Node struct {
					ID     string `json:"unique_id"`
					Status string `json:"node_status"`
				} `json:"node_info"`
			}
		}
		switch err := json.Unmarshal(line, &event); {
		case err != nil:
			plain = append(plain, string(line))
		case event.Data.Node.Status == "error" || event.Info.Name == "CatchableExceptionOnRun" || event.Info.Name == "GenericExceptionOnRun":
			failed = cmp.Or(failed, event.Data.Node.ID)
		case event.Info.Name == "MainEncounteredError":
			message = strings.TrimPrefix(event.Info.Msg, "Encountered an error:")
		}
	}
	message = cmp.Or(message, strings.Join(plain[max(len(plain)-5, 0):], " "))
	return failed, strings.Join(strings.Fields(message), " ")
}
