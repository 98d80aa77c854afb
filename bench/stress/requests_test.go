package stress

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/sluice/internal/testenv"
)

const entities, features = 10_000, 100

// newFeatureSite also returns a request for a million values.
func newFeatureSite(b *testing.B) (s *site, body string) {
	s = newSite(b)
	s.exec(s.shop, "CREATE TABLE wide (id int PRIMARY KEY, "+numbered("c%d int", features)+")")
	s.exec(s.shop, "INSERT INTO wide SELECT n, "+numbered("n + %d", features)+" FROM generate_series(0, 9999) n")
	s.copyOf("wide")
	s.start()
	return s, fmt.Sprintf(`{"features": [%s], "entities": {"id": [%s]}}`, numbered(`"wide:c%d"`, features), numbered("%d", entities))
}

// BenchmarkLargeRequests sends 60 of them at once, three times.
func BenchmarkLargeRequests(b *testing.B) {
	s, body := newFeatureSite(b)
	url := s.up.URL() + "/get-online-features"
	var replies [][]byte
	s.stress(func() {
		for range 3 {
			var requests errgroup.Group
			answers := make([][]byte, 60)
			for i := range answers {
				requests.Go(func() (err error) {
					answers[i], err = post(url, body)
					return err
				})
			}
			testenv.Must(b, requests.Wait())
			replies = append(replies, answers...)
		}
	})
	answered := 0
	for _, reply := range replies {
		if reply == nil {
			continue
		}
		var parsed struct{ Results []struct{ Values []int } }
		testenv.Must(b, json.Unmarshal(reply, &parsed))
		if got := parsed.Results[features].Values[entities-1]; got != entities-1+features-1 {
			b.Fatalf("the last value is %d", got)
		}
		answered++
	}
	if answered < 3 {
		b.Errorf("only %d requests were answered", answered)
	}
	b.ReportMetric(float64(answered), "answered")
}

// post returns no reply for a request that is refused with 429.
func post(url, body string) ([]byte, error) {
	response, err := http.Post(url, "application/json", strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		return io.ReadAll(response.Body)
	case http.StatusTooManyRequests:
		return nil, nil
	default:
		return nil, errors.New(response.Status)
	}
}

// BenchmarkSlowClients has 20 that never read their replies, and 50 that send half a request.
func BenchmarkSlowClients(b *testing.B) {
	s, body := newFeatureSite(b)
	address := strings.TrimPrefix(s.up.URL(), "http://")
	request := fmt.Sprintf("POST /get-online-features HTTP/1.1\r\nHost: %s\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s", address, len(body), body)
	s.stress(func() {
		conns := make([]net.Conn, 70)
		for i := range conns {
			conns[i] = testenv.Value(net.Dial("tcp", address))
			defer conns[i].Close()
			sent := request
			if i >= 20 {
				sent = request[:len(request)/2]
			}
			_, err := io.WriteString(conns[i], sent)
			testenv.Must(b, err)
		}
		time.Sleep(35 * time.Second)
		for i, conn := range conns {
			testenv.Must(b, conn.SetDeadline(time.Now().Add(time.Second)))
			if read, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) || read > 20<<20 {
				b.Fatalf("client %d was still connected, and got %d bytes", i, read)
			}
		}
	})
}
