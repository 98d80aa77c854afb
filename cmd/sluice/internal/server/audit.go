package server

import (
	"bufio"
	"cmp"
	"encoding/json"
	"io"
	"net/http"

	"example.com/sluice/internal/access"
)

// maxAudited is how much of a request is searched for what it is about.
const maxAudited = 4 << 10

// audit logs an administering call before it is carried out. Of its body it shows only names.
func (s *Server) audit(r *http.Request, caller access.Caller) {
	body := bufio.NewReaderSize(r.Body, maxAudited)
	head, _ := body.Peek(maxAudited) // the handler meets any error again
	r.Body = struct {
		io.Reader
		io.Closer
	}{body, r.Body}
	var about struct{ Name, Model, Table, Environment string }
	_ = json.Unmarshal(head, &about) // a request that is longer, or of another form, is logged without
	s.log.Info("an administering call", "token", caller.Name, "call", r.Method+" "+r.URL.Path,
		"about", cmp.Or(about.Name, about.Model, about.Table, about.Environment), "from", r.RemoteAddr)
}
