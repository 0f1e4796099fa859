package api

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/parley/parley/actors/chat"
)

// line is a response whose body goes down a connection with no buffer.
type line struct {
	http.ResponseWriter
	net.Conn
}

func (l line) Write(b []byte) (int, error) { return l.Conn.Write(b) }

func TestALargeReplyReachesASlowReaderWhole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size, bytesASecond = 8 << 20, 16 << 10
		core := &Core{Limits: chat.DefaultLimits()}
		server, client := net.Pipe()
		go func() {
			defer server.Close()
			core.JSON(func(*http.Request) (any, error) { return strings.Repeat("x", size), nil })(line{httptest.NewRecorder(), server}, nil)
		}()
		var body strings.Builder
		for range time.Tick(time.Second) {
			if _, err := io.CopyN(&body, client, bytesASecond); err != nil {
				break
			}
		}
		if body.Len() < size || !strings.HasSuffix(body.String(), "x\"}\n") {
			t.Errorf("the reply was cut after %d bytes", body.Len())
		}
	})
}
