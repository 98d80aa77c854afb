package client_test

import (
	"errors"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"example.com/sluice/client"
)

// These tests cover what lies between a client and Sluice. The ingest service's tests cover the rest.

func behind(t *testing.T, handler http.HandlerFunc) (*client.Client, *httptest.Server) {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	c, err := client.New(server.URL + "/sluice/")
	if err != nil {
		t.Fatal(err)
	}
	return c, server
}

func TestALostReceiptIsNeitherRetriedNorTakenForARefusal(t *testing.T) {
	for name, reply := range map[string]func(http.ResponseWriter){
		"no reply":     func(http.ResponseWriter) { panic(http.ErrAbortHandler) },
		"half a reply": func(w http.ResponseWriter) { _, _ = io.WriteString(w, `{"published":`) },
		"a gateway":    func(w http.ResponseWriter) { http.Error(w, "timed out", http.StatusGatewayTimeout) },
		"not Sluice":   func(w http.ResponseWriter) { _, _ = io.WriteString(w, `{}`) },
	} {
		var requests atomic.Int32
		c, _ := behind(t, func(w http.ResponseWriter, req *http.Request) {
			_, _ = io.Copy(io.Discard, req.Body)
			if requests.Add(1) > 1 {
				reply(w)
			} else if req.URL.Path == "/sluice/v1/topics/clicks" {
				_, _ = io.WriteString(w, `{"published":1}`)
			}
		})
		// net/http is readiest to resend on a connection that has been used before.
		if _, err := client.Publish(t.Context(), c, "clicks", []int{1}, client.PublishOptions{}); err != nil {
			t.Fatal(err)
		}
		_, err := client.Publish(t.Context(), c, "clicks", []int{2}, client.PublishOptions{})
		if err == nil || !strings.Contains(err.Error(), "the outcome is unknown") || errors.As(err, new(*client.PublishError)) || requests.Load() != 2 {
			t.Errorf("%s: got %v after %d requests", name, err, requests.Load())
		}
	}
}

func TestWhatNeverLeftIsKnownToBeUnpublished(t *testing.T) {
	c, server := behind(t, func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") })
	if _, err := client.Publish(t.Context(), c, "clicks", []float64{1, math.NaN()}, client.PublishOptions{}); err == nil || !strings.Contains(err.Error(), "nothing was published: event 2") {
		t.Errorf("got %v", err)
	}
	server.Close()
	if _, err := client.Publish(t.Context(), c, "clicks", []int{1}, client.PublishOptions{}); err == nil || !strings.Contains(err.Error(), "nothing was published") {
		t.Errorf("got %v", err)
	}
}

func TestATailThatIsCutOffWritesNoLinePastItsCursor(t *testing.T) {
	c, _ := behind(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "{\"id\":1}\n\"t.1\"\n{\"id\":2}\n{\"i")
	})
	var (
		lines  strings.Builder
		cursor string
	)
	err := c.Tail(t.Context(), "clicks", &lines, client.TailOptions{Cursor: &cursor})
	if !errors.Is(err, io.ErrUnexpectedEOF) || lines.String() != "{\"id\":1}\n" || cursor != "t.1" {
		t.Errorf("got %q up to %q, %v", lines.String(), cursor, err)
	}
}
