package durability

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/auth"
	. "github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/fakemodel"
)

func wantLimit(t *testing.T, reply *Reply, status int, name string) {
	t.Helper()
	Contains(t, "the refusal", reply.Want(status).Message, "limits."+name)
}

func TestSizesAtTheirDefaults(t *testing.T) {
	t.Parallel()
	s := Start(t)
	ada := s.As("ada")
	ofSize := func(bytes int) string { return `{"message":"hi"` + strings.Repeat(" ", bytes-16) + "}" }
	ada.Chat(ofSize(1 << 20)).Finish().Want("chunk done")
	wantLimit(t, ada.Do(http.MethodPost, chatStream, ofSize(1<<20+1)), http.StatusRequestEntityTooLarge, "request_bytes")
	socket := ada.Socket()
	socket.Write(ofSize(1<<20 + 1))
	Contains(t, "the socket's refusal", socket.Until("rejected").Str("message"), "limits.request_bytes")

	for _, key := range []string{"clientMsgId", "sessionId"} {
		ada.Chat(JSON{"message": "hi", key: strings.Repeat("k", 255)}).Finish()
		wantLimit(t, ada.Do(http.MethodPost, chatStream, JSON{"message": "hi", key: strings.Repeat("é", 128)}), http.StatusBadRequest, "key_bytes")
	}

	s.Model.Script(func(r *fakemodel.Request) fakemodel.Reply {
		if r.Last().Role == "tool" {
			return fakemodel.Reply{Text: []string{"read"}}
		}
		return fakemodel.Default(r)
	})
	s.Tools.Answer("query", http.StatusOK, strings.Repeat("x", 1<<20+1))
	cut := ada.Say(query)
	Equal(t, "the stored result's size", len(cut.First("tool_result").Str("result.data")), 1<<20)
	Contains(t, "the warning", cut.First("warning").Data.Raw, "limits.tool_result_bytes")
}

func TestLimitsOnTurns(t *testing.T) {
	t.Parallel()
	s := Start(t, "limits: {user_turns: 2, running_turns: 5}")
	_, release := s.Tools.Hold("query")
	ada, service := s.As("ada"), s.WithToken(Token(t, "crm", auth.Claims{Kind: "service", Permissions: []string{"*"}}))
	first := JSON{"conversationId": 1, "message": query, "clientMsgId": "first"}
	runID, last := submit(ada, first), ""
	for range chat.DefaultLimits().QueuedTurns {
		last = submit(ada, JSON{"conversationId": 1, "message": "queued"})
	}
	wantLimit(t, ada.Do(http.MethodPost, chatStream, JSON{"conversationId": 1, "message": "over"}), http.StatusTooManyRequests, "queued_turns")
	submit(ada, JSON{"message": query})
	wantLimit(t, ada.Do(http.MethodPost, chatStream, JSON{"message": "over"}), http.StatusTooManyRequests, "user_turns")
	for range 3 {
		submit(service, JSON{"message": query})
	}
	wantLimit(t, service.Do(http.MethodPost, chatStream, JSON{"message": "over"}), http.StatusTooManyRequests, "running_turns")
	Equal(t, "a repeat at every limit", submit(ada, first), runID)

	release()
	awaitRecord(s, last, "success")
	Eventually(t, "every slot is free", func() bool { return metric(s, "parley_running_turns") == 0 })
	Equal(t, "runs", s.Admin().Get("/api/admin/agent-runs").Get("total").Int(), 1+64+1+3)
}

func TestLimitsOnOneTurn(t *testing.T) {
	t.Parallel()
	s := Start(t)
	s.Model.Script(func(*fakemodel.Request) fakemodel.Reply {
		return fakemodel.Reply{Calls: []fakemodel.Call{{Name: "customer_query", Arguments: "{}"}}}
	})
	Contains(t, "the error", s.As("ada").Say("loop").Last().Str("error"), "limits.model_rounds")
	Equal(t, "rounds", len(s.Model.Requests()), 20)

	for _, limit := range []string{"turn_time", "model_silence"} {
		s = Start(t, "limits: {"+limit+": 300ms}")
		s.Model.Script(func(*fakemodel.Request) fakemodel.Reply {
			return fakemodel.Reply{Text: []string{"so far"}, More: make(chan string)}
		})
		Contains(t, "the error", s.As("ada").Say("stall").Last().Str("error"), "limits."+limit)
	}
}

func TestAPauseIsNotTurnTime(t *testing.T) {
	t.Parallel()
	const limit = 3 * time.Second
	ada := Start(t, "limits: {turn_time: "+limit.String()+"}").As("ada")
	paused := ada.Say(archive)
	<-time.After(limit)
	ada.Execute(approve(paused.Gate())).Finish().Want("tool_start tool_result chunk done")
}

func TestLimitsOnGroupsAndSubscriptions(t *testing.T) {
	t.Parallel()
	ada := Start(t, "limits: {group_members: 3, subscriptions: 1}").As("ada")
	wantLimit(t, ada.Do(http.MethodPost, IM, JSON{"type": "group", "memberIds": []string{"b", "c", "d"}}), http.StatusBadRequest, "group_members")
	refusal := ada.Watch(ada.Group("b", "c")).Must("subscribe", JSON{"conversationId": ada.Group()}, "rejected")
	Contains(t, "the refusal", refusal.Str("message"), "limits.subscriptions")
}

func dial(t *testing.T, s *Server, request string) net.Conn {
	t.Helper()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(s.URL, "http://"))
	if err == nil {
		t.Cleanup(func() { _ = conn.Close() })
		_ = conn.SetDeadline(time.Now().Add(Patience))
		_, err = io.WriteString(conn, request)
	}
	if err != nil {
		t.Fatal(err)
	}
	return conn
}

func head(c *Client, line string, bodyBytes int) string {
	return fmt.Sprintf("%s HTTP/1.1\r\nHost: parley\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n", line, c.Token, bodyBytes)
}

func TestARequestThatNeverArrivesIsDropped(t *testing.T) {
	t.Parallel()
	s := Start(t, "limits: {client_timeout: 200ms}")
	for request, answer := range map[string]string{
		"POST " + chatStream + " HTTP/1.1\r\nHost: ":          "",
		head(s.As("ada"), "POST "+chatStream, 100) + `{"me`:   "did not arrive in full",
		head(s.Anonymous(), "POST "+chatStream, 100) + `{"me`: "unauthorized",
	} {
		reply, err := io.ReadAll(dial(t, s, request))
		Equal(t, "the wait for the hang-up", err, nil)
		Contains(t, "the reply", string(reply), answer)
	}
}

// flood is a reply that is larger than a connection's buffers.
func flood(s *Server, more <-chan string) (text string) {
	words := strings.SplitAfter(strings.Repeat(strings.Repeat("x", 64<<10)+" ", 128), " ")
	s.Model.Script(func(*fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Text: words, More: more} })
	return strings.Join(words, "")
}

func TestAClientThatDoesNotReadIsDroppedAndLosesNothing(t *testing.T) {
	t.Parallel()
	for _, limit := range []string{"client_timeout: 1s, subscriber_bytes: 99999999", "client_timeout: 1h, subscriber_bytes: 65536"} {
		s := Start(t, "limits: {reply_bytes: 99999999, "+limit+"}")
		ada, more := s.As("ada"), make(chan string)
		text := flood(s, more)
		const body = `{"conversationId":1,"clientMsgId":"m1","message":"hi"}`
		conn := dial(t, s, head(ada, "POST "+chatStream, len(body))+body)
		response, err := http.ReadResponse(bufio.NewReader(conn), nil) //nolint:bodyclose // that would read it
		if err != nil {
			t.Fatal(err)
		}
		Eventually(t, "the stream is dropped", func() bool { return metric(s, "parley_subscriptions") == 0 })
		_ = conn.Close()
		close(more)
		awaitRecord(s, response.Header.Get("X-Run-Id"), "success")
		s.Stop()
		ada = s.Configure("limits: {client_timeout: 1h}").Start().As("ada")
		Equal(t, "a replay is whole", ada.Chat(body).Finish().Text() == text, true)
	}
}

func TestAReplyThatIsNotReadIsDropped(t *testing.T) {
	t.Parallel()
	s := Start(t, "limits: {reply_bytes: 99999999, subscriber_bytes: 99999999}")
	flood(s, nil)
	awaitRecord(s, submit(s.As("ada"), JSON{"conversationId": 1, "message": "hi"}), "success")
	s.Stop()
	s = s.Configure("limits: {client_timeout: 1s}").Start()
	conn := dial(t, s, head(s.As("ada"), "GET "+ACP+"/conversations/1/messages", 0))
	Eventually(t, "the server hangs up", func() bool {
		_, err := io.WriteString(conn, "\n")
		return err != nil && !errors.Is(err, os.ErrDeadlineExceeded)
	})
}
