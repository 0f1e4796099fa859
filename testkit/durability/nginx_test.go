package durability

import (
	"fmt"
	"testing"
	"time"

	. "github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/chaos"
)

// NGINX_TOOL_SECONDS=90 is the full size, with every default. A shorter tool scales the heartbeat and nginx's time-out with it.
func TestAStreamBehindNginx(t *testing.T) {
	t.Parallel()
	const full = 90 * time.Second
	takes := time.Duration(chaos.Setting(t, "NGINX_TOOL_SECONDS", 4)) * time.Second
	w, directives := NewWorld(t, "tools: {note.add: {timeout: 1h}}"), ""
	if takes < full {
		w.Configure(fmt.Sprintf("limits: {heartbeat: %dms}", takes.Milliseconds()/20))
		directives = fmt.Sprintf("proxy_read_timeout %dms;", takes.Milliseconds()*2/3)
	}
	s := w.Start()
	ada := chaos.BehindNginx(t, s.As("ada"), func(address string) string {
		return fmt.Sprintf("server { listen %s; location / { proxy_pass %s; %s } }", address, s.URL, directives)
	})

	more := w.Model.Hold("one ")
	stream := ada.Chat(JSON{"message": "count"}).UntilText("one ")
	more <- "two"
	stream.UntilText("one two")
	close(more)
	stream.Finish().Want("chunk done")

	called, release := w.Tools.Hold("note")
	slow := ada.Chat(JSON{"message": note})
	Receive(t, "the call", called)
	<-time.After(takes)
	release()
	slow.Finish().Want("tool_start tool_result chunk done")
	Equal(t, "calls", len(w.Tools.Calls("note")), 1)
}
