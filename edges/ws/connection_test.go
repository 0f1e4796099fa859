package ws_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/golang-jwt/jwt/v5"

	"github.com/parley/parley/edges/auth"
	. "github.com/parley/parley/testkit"
)

func TestTheHandshake(t *testing.T) {
	t.Parallel()
	s := Start(t, `cors_origins: ["https://app.example.com", "http://[::1]:3000"]`)
	bearer := "bearer." + s.As("ada").Token
	for origin, want := range map[string]int{
		s.URL: 101, "https://app.example.com": 101, "http://[::1]:3000": 101,
		"http://app.example.com": 403, "https://other.example.com": 403, "null": 403,
	} {
		socket, status, _ := s.Anonymous().With("Origin", origin).Dial("parley", bearer)
		if Equal(t, origin, status, want); socket != nil {
			Equal(t, "the subprotocol", socket.Sync().Conn.Subprotocol(), "parley")
		}
	}
	for _, offer := range [][]string{nil, {"parley"}, {"parley", bearer + "x"}} {
		_, status, _ := s.Anonymous().Dial(offer...)
		Equal(t, "without a valid token", status, 401)
	}
	Contains(t, "a plain GET", s.As("ada").Do(http.MethodGet, WS, nil).Want(426).Message, "Upgrade")
}

func TestABadFrameIsRejectedAndTheSocketStaysOpen(t *testing.T) {
	t.Parallel()
	ada := Start(t, `limits: {request_bytes: 100000}`).As("ada")
	about := `"data":{"conversationId":` + ada.Group()
	socket := ada.Socket()
	for frame, cause := range map[string]string{
		``:                                   "malformed",
		`{"type":`:                           "malformed",
		`[]`:                                 "object",
		`{"type":"dance"}`:                   "dance",
		`{"type":7}`:                         "type must be a string",
		`{"type":"subscribe"}`:               "conversationId is required",
		`{"type":"subscribe","data":[]}`:     "data must be an object",
		`{"type":"confirm","data":{}}`:       "pendingTurnId",
		`{"type":"cancel","data":{}}`:        "runId",
		`{"type":"read",` + about + `}}`:     "seq",
		`{"type":"send",` + about + `}}`:     "empty",
		"{\"type\":\"ping\",\"x\":\"\xff\"}": "UTF-8",
		`{"type":"subscribe","data":{"conversationId":-1}}`:              "conversationId must be",
		`{"type":"subscribe","data":{"conversationId":5}}`:               "no conversation 5",
		`{"type":"subscribe",` + about + `,"after":"x"}}`:                "event id",
		`{"type":"subscribe",` + about + `,"after":"z.0.0.0"}}`:          "past the end",
		`{"type":"subscribe",` + about + `,"afterSeq":-1}}`:              "afterSeq",
		`{"type":"ping","requestId":"` + strings.Repeat("r", 256) + `"}`: "requestId",
		strings.Repeat(" ", 200_000):                                     "limits.request_bytes",
	} {
		socket.Write(frame)
		Contains(t, "the refusal", socket.Until("rejected").Str("message"), cause)
		socket.Write(`{"type":"unsubscribe",` + about + `}}`)
	}
	if err := socket.Conn.Write(t.Context(), websocket.MessageBinary, []byte(`{"type":"ping"}`)); err != nil {
		t.Fatal(err)
	}
	Contains(t, "a binary frame", socket.Until("rejected").Str("message"), "binary")
	socket.Write(`{"type":"ping","pad":"` + strings.Repeat("x", 99_000) + `"}`)
	socket.Until("pong")
	Equal(t, "a clean close", socket.Conn.Close(websocket.StatusNormalClosure, ""), nil)
}

func FuzzFrames(f *testing.F) {
	ada := Start(f).As("ada")
	group := ada.Group()
	for _, seed := range []string{
		`{"type":"subscribe","requestId":[1],"data":{"conversationId":GROUP,"after":"0.f.zz.1","afterSeq":0}}`,
		`{"type":"send","data":{"conversationId":GROUP,"content":"＠ai \u0000","clientMsgId":"\u0000","mentions":[""],"replyToId":"1"}}`,
		`{"type":"confirm","data":{"pendingTurnId":"\u0000","confirmed":true,"input":1}}`,
		`{"type":"cancel","data":{"runId":"x"}}`, `{"type":"read","data":{"conversationId":GROUP,"seq":9e9}}`, `null`, "\ufeff{}",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, frame string) {
		client := *ada
		client.T = t
		socket := client.Socket()
		socket.Write(strings.ReplaceAll(frame, "GROUP", group))
		Lacks(t, "the refusal", socket.Sync().First("rejected").Str("code"), "internal")
	})
}

func TestAnExpiredTokenClosesWith4401(t *testing.T) {
	t.Parallel()
	s := Start(t)
	var socket *Socket
	Eventually(t, "a socket opens before its token expires", func() bool {
		token, _ := auth.Sign(Secret, auth.Claims{RegisteredClaims: jwt.RegisteredClaims{Subject: "ada"}}, time.Second)
		socket, _, _ = s.WithToken(token).Dial()
		return socket != nil
	})
	Equal(t, "the close code", socket.Closed(), 4401)
}

func TestLosingTheRightToBeThereClosesWith4403(t *testing.T) {
	t.Parallel()
	s := Start(t, `users: {proxy: {permissions: [acp.user.impersonate]}}`)
	group := s.As("ada").Group("bob")
	idle, busy, proxy := s.As("bob").Watch(group), s.As("bob").Socket(), s.As("proxy").With(auth.OnBehalfOf, "ada").Watch(group)
	s.Admin().Do(http.MethodPut, "/api/admin/users/bob", JSON{"disabled": true}).Want(200)
	s.Admin().Do(http.MethodPut, "/api/admin/users/proxy", JSON{}).Want(200)
	busy.Write(JSON{"type": "send", "data": JSON{"conversationId": group, "content": "still here"}})
	Equal(t, "close codes", []int{busy.Closed(), idle.Closed(), proxy.Closed()}, []int{4403, 4403, 4403})
	Equal(t, "messages", s.As("ada").Get(IM+"/"+group+"/messages").Raw, "[]")
}

func TestARestartClosesWith1012AndTheAnswerResumes(t *testing.T) {
	t.Parallel()
	s := Start(t)
	group := s.As("ada").Group()
	before, deaf := s.As("ada").Socket(), s.As("ada").Socket()
	s.Model.Hold("abandoned")
	before.Send(group, "@AI go")
	before.UntilText("abandoned")
	closed := make(chan int)
	go func() { closed <- before.Closed() }()
	s.Stop()
	Equal(t, "close codes", []int{<-closed, deaf.Closed()}, []int{1012, 1012})

	after := s.Start().As("ada").Socket()
	after.Events = before.Events
	after.Subscribe(JSON{"conversationId": group, "after": before.Cursor()})
	after.Until("done")
	Equal(t, "the text", after.Text(), `echo: "Ada": go`)
}

func TestPingsKeepAReaderAndEndAClientThatIsGone(t *testing.T) {
	t.Parallel()
	s := Start(t, `limits: {heartbeat: 50ms, client_timeout: 2s}`)
	group := s.As("ada").Group()
	reader := s.As("ada").Watch(group)
	heard := make(chan bool)
	go func() {
		_, ok := reader.Next()
		heard <- ok
	}()
	s.As("ada").Socket()
	Eventually(t, "the silent socket is dropped", func() bool { return gauge(s, "parley_sockets") == 1 })
	s.As("ada").Tell(group, "hi")
	Equal(t, "the reader is still served", <-heard, true)
}
