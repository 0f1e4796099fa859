package durability

import (
	"flag"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	. "github.com/parley/parley/testkit"
)

const (
	archive = `call customer.archive {"ids":[1]}`
	note    = `call note.add {}`
	query   = `call customer.query {}`

	chatStream = ACP + "/chat/stream"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "8") // most of these tests wait rather than work; the command line still overrides it
	Main(m)
}

func approve(gate string) JSON { return JSON{"pendingTurnId": gate, "confirmed": true} }

func resuming(c *Client, cursor string) *Client { return c.With("Last-Event-ID", cursor) }

// submit starts a turn that nobody follows, and returns its run.
func submit(c *Client, body JSON) string {
	c.T.Helper()
	return c.With("Prefer", "respond-async").Do(http.MethodPost, chatStream, body).Want(http.StatusAccepted).Data.Get("runId").Str
}

// awaitRecord waits for a run's status as an admin would see it, which does not wake its conversation.
func awaitRecord(s *Server, runID, status string) (record gjson.Result) {
	admin := s.Admin()
	admin.T.Helper()
	Eventually(admin.T, "the run is "+status, func() bool {
		record = admin.Do(http.MethodGet, "/api/admin/agent-runs/"+runID, nil).Data
		return record.Get("run.runStatus").Str == status
	})
	return record
}

func history(c *Client, conversationID string) string {
	c.T.Helper()
	return c.Get(ACP + "/conversations/" + conversationID + "/messages").Get("#.content").Raw
}

func metric(s *Server, name string) float64 {
	c := s.Anonymous()
	c.T.Helper()
	for line := range strings.Lines(c.Do(http.MethodGet, "/metrics", nil).Body) {
		if value, ok := strings.CutPrefix(line, name+" "); ok {
			n, _ := strconv.ParseFloat(strings.TrimSpace(value), 64)
			return n
		}
	}
	c.T.Fatalf("there is no metric %s", name)
	return 0
}

func awaitReadiness(s *Server, status int) {
	c := s.Anonymous()
	c.T.Helper()
	Eventually(c.T, "/readyz is "+strconv.Itoa(status), func() bool { return c.Do(http.MethodGet, "/readyz", nil).Status == status })
}

// crash is kill -9, and a new process.
func crash(p *Process) *Process {
	p.Kill()
	return p.Launch("").Ready()
}
