package derive

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"
)

const webhookTimeout = 5 * time.Second

// alert is the webhook's body. Text makes it readable in chat tools as it is.
type alert struct {
	Event string `json:"event"`
	Model string `json:"model"`
	Owner string `json:"owner,omitempty"`
	RunID string `json:"run_id"`
	Error string `json:"error,omitempty"`
	Text  string `json:"text"`
}

// notify tells the webhook that the model has begun to fail, or with a nil cause that it has recovered.
func (s *step) notify(ctx context.Context, cause error) {
	if s.cfg.Webhook == "" {
		return
	}
	a := alert{Event: "recovered", Model: s.name.String(), Owner: s.Spec.Owner, RunID: s.run.ID}
	a.Text = "Sluice: model " + a.Model + " recovered"
	if cause != nil {
		a.Event, a.Error = "failed", cause.Error()
		a.Text = "Sluice: model " + a.Model + " failed: " + a.Error
	}
	if err := post(ctx, s.cfg.Webhook, a); err != nil {
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			err = withURL.Err // a webhook's URL is its credential
		}
		s.cfg.Log.Warn("the webhook was not told", "model", s.name, "event", a.Event, "error", err)
	}
}

func post(ctx context.Context, address string, a alert) error {
	body, err := json.Marshal(a)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, webhookTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("it answered %s", response.Status)
	}
	return nil
}
