package frontend_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"sync"
	"testing"

	. "github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/fakemodel"
)

const moreTools = `
tools:
  customer.slow: {description: Never answers., url: $TOOLS/slow, permission: crm.customer.read, risk: read}
  customer.hasty: {description: Cannot wait., url: $TOOLS/hasty, permission: crm.customer.archive, approval_ttl: 1ms}
`

// drive runs a file of scenarios for a real client. They set the model's next reply
// and see what reached the model and the tools through paths of the tool server.
func drive(t *testing.T, client, file string) {
	t.Parallel()
	NeedPackage(t, client)
	s := Start(t, moreTools)
	s.Tools.Hold("slow")
	var (
		mu   sync.Mutex
		held chan<- string
	)
	handle := func(name string, answer func(*http.Request) any) {
		s.Tools.Handle(name, func(w http.ResponseWriter, r *http.Request) {
			mu.Lock()
			defer mu.Unlock()
			_ = json.NewEncoder(w).Encode(answer(r))
		})
	}
	handle("next", func(r *http.Request) any {
		var reply fakemodel.Reply
		err := json.Unmarshal([]byte(r.FormValue("with")), &reply)
		s.Model.Next(reply)
		return err
	})
	handle("hold", func(r *http.Request) any {
		held = s.Model.Hold(r.FormValue("with"))
		return nil
	})
	handle("release", func(r *http.Request) any {
		held <- r.FormValue("with")
		close(held)
		return nil
	})
	handle("calls", func(r *http.Request) any {
		bodies := []string{}
		for _, call := range s.Tools.Calls(r.FormValue("with")) {
			bodies = append(bodies, call.Body)
		}
		return bodies
	})
	handle("asked", func(*http.Request) any {
		requests := s.Model.Requests()
		return JSON{"count": len(requests), "last": string(requests[len(requests)-1].Body)}
	})
	env := []string{"CONTROL=" + s.Tools.URL, "ADMIN_TOKEN=" + s.Admin().Token}
	report := s.As("ada").Script(env, "", "node", "--test-reporter=tap", "testdata/"+file)
	if strings.Count(report, "\nok ") < 10 {
		t.Errorf("too few scenarios passed in %s", file)
	}
}

func TestTheAGUIClient(t *testing.T) { drive(t, "@ag-ui/client", "agui.mjs") }

func TestTheAISDKClient(t *testing.T) { drive(t, "ai", "aisdk.mjs") }
