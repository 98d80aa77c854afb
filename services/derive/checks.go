package derive

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

const checksChanged = "its checks changed"

// unchecked reports that the table has not passed the checks that the model now has.
func (s *standing) unchecked() bool { return len(s.Checks) > 0 && s.progress.Checked != s.ChecksDigest }

// check makes c run the model's checks, reading the given table in place of its own.
func (p *plan) check(c *warehouse.Commit, next *progress, target table.Name) {
	c.Checks, next.Checked = slices.Clone(p.Checks), p.ChecksDigest
	for i := range c.Checks {
		c.Checks[i].Query = c.Checks[i].Query.Rename(p.name, target)
	}
}

// explainCheck readies a commit's error for logs and webhooks, which must not see personal data.
func (p *plan) explainCheck(err error) error {
	failed, ok := errors.AsType[*warehouse.CheckError](err)
	if !ok {
		return err
	}
	var sample map[string]json.RawMessage
	if len(p.PII) > 0 {
		_ = json.Unmarshal([]byte(failed.Sample), &sample) // what cannot be read is not shown
		for name := range sample {
			if slices.ContainsFunc(p.PII, func(tagged string) bool { return strings.EqualFold(tagged, name) }) {
				sample[name] = json.RawMessage(`"[pii]"`)
			}
		}
		text, _ := json.Marshal(sample) // it was just read
		failed = &warehouse.CheckError{Check: failed.Check, Sample: string(text)}
	}
	if slices.ContainsFunc(tablesOf(p.name), func(t table.Name) bool { return failed.Check == warehouse.UniqueKeyCheck(t) }) {
		return fmt.Errorf("the query repeats a merge_key: %w", failed)
	}
	return failed
}
