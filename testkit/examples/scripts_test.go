// Package examples_test runs the files in docs/examples against a real server.
package examples_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"

	. "github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/fakemodel"
)

const (
	examples = "../../docs/examples/"
	archive  = `call customer.archive {"ids":[1]}`
)

// front is a proxy that keeps its address when the server behind it is replaced. With none, it answers 502.
type front struct {
	URL    string
	target atomic.Pointer[url.URL]
}

func newFront(t *testing.T, missed func(*front)) *front {
	f := &front{}
	f.target.Store(&url.URL{})
	server := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(f.target.Load()) },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) {
			w.WriteHeader(http.StatusBadGateway)
			missed(f)
		},
	})
	t.Cleanup(server.Close)
	f.URL = server.URL
	return f
}

func (f *front) use(s *Server) {
	target, _ := url.Parse(s.URL)
	f.target.Store(target)
}

func TestCurl(t *testing.T) {
	t.Parallel()
	Need(t, "curl")
	Need(t, "jq")
	s := Start(t)
	printed := s.As("ada").Script(nil, "", "sh", examples+"approve.sh", archive+"\n"+archive)
	Contains(t, "the output", printed, `"status":"success"`)
	Equal(t, "calls", len(s.Tools.Calls("archive")), 2)
}

func TestPythonJobOutlastsA502AndABrokenAnswer(t *testing.T) {
	t.Parallel()
	s := Start(t)
	s.Model.Next(fakemodel.Reply{Text: []string{"half"}, Cut: true})
	ada := s.As("ada")
	ada.URL = newFront(t, func(f *front) { f.use(s) }).URL
	printed := ada.Script(nil, "Y\n", "python3", examples+"job.py", "job-1", archive)
	Contains(t, "the output", printed, "retrying: the model")
	Contains(t, "the output", printed, `Run customer.archive with {"ids": [1]}? [y/N] result: {"ok":true}`)

	Equal(t, "a second run of the job", ada.Script(nil, "", "python3", examples+"job.py", "job-1", archive), "result: {\"ok\":true}\n")
	Equal(t, "model and tool calls", []int{len(s.Model.Requests()), len(s.Tools.Calls("archive"))}, []int{3, 1})
}
