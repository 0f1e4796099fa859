package mcp_test

import (
	"bufio"
	"encoding/json"
	"os/exec"
	"testing"

	"github.com/tidwall/gjson"

	. "github.com/parley/parley/testkit"
)

func TestTheTypeScriptClientGetsPastNoPermissionAndNoGate(t *testing.T) {
	t.Parallel()
	NeedPackage(t, "@modelcontextprotocol/sdk")
	s := Start(t)
	bob := s.As("bob", "crm.customer.*")
	node := exec.CommandContext(t.Context(), Need(t, "node"), "testdata/client.js")
	node.Env, node.Stderr = []string{"MCP_URL=" + s.URL + "/api/mcp", "TOKEN=" + bob.Token}, t.Output()
	stdin, _ := node.StdinPipe()
	stdout, _ := node.StdoutPipe()
	if err := node.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = node.Wait() })
	lines := bufio.NewScanner(stdout)
	ask := func(name string, arguments JSON) gjson.Result {
		if json.NewEncoder(stdin).Encode(JSON{"name": name, "arguments": arguments}) != nil || !lines.Scan() {
			t.Fatal("the client has stopped")
		}
		return gjson.Parse(lines.Text())
	}

	Equal(t, "the tools", ask("", nil).Get("tools.#.name").Raw, `["customer.archive","customer.query","parley.get_result"]`)
	s.Tools.Answer("query", 200, `[{"id":1}]`)
	Equal(t, "a read", ask("customer.query", JSON{}).Get("structuredContent").Raw, `{"data":[{"id":1}]}`)
	refused := ask("note.add", JSON{})
	Equal(t, "refused", refused.Get("isError").Bool(), true)
	Contains(t, "the refusal", refused.Get("content.0.text").Str, "lacks the permission crm.note.add")

	paused := ask("customer.archive", JSON{"ids": []int{1}, "confirmed": true})
	run := JSON{"runId": paused.Get("structuredContent.runId").Str, "confirmed": true}
	Contains(t, "the reply", paused.Get("content.0.text").Str, `call parley.get_result with {"runId":"`+run["runId"].(string))
	Equal(t, "still waiting", ask("parley.get_result", run).Get("[isError,structuredContent.code]").Raw, `[true,"pending"]`)
	Equal(t, "calls so far", len(s.Tools.Calls("archive"))+len(s.Tools.Calls("note")), 0)

	bob.Execute(JSON{"pendingTurnId": paused.Get("structuredContent.pendingTurnId").Str, "confirmed": true}).Finish()
	Equal(t, "the result", ask("parley.get_result", run).Get("structuredContent").Raw, `{"ok":true}`)
	Equal(t, "calls", len(s.Tools.Calls("archive")), 1)
}
