package testkit

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/parley/parley/edges/auth"
)

// ACP is the prefix of the ACP routes.
const ACP = "/api/ai/aurabot"

// JSON is a request body.
type JSON = map[string]any

// Client calls a server as one principal.
type Client struct {
	T      testing.TB
	URL    string
	Token  string
	Header http.Header

	http *http.Client
}

// Token signs claims for an hour.
func Token(t testing.TB, user string, claims auth.Claims) string {
	t.Helper()
	claims.Subject = user
	token, err := auth.Sign(Secret, claims, time.Hour)
	if err != nil {
		t.Fatal(err)
	}
	return token
}

// Anonymous returns a client with no token.
func (s *Server) Anonymous() *Client {
	return &Client{T: s.t, URL: s.URL, Header: http.Header{}, http: s.http}
}

// WithToken returns a client with the token.
func (s *Server) WithToken(token string) *Client {
	c := s.Anonymous().With("Authorization", "Bearer "+token)
	c.Token = token
	return c
}

// As returns a client for a user of the default tenant. The user "ada" may run every tool, by her role.
func (s *Server) As(user string, permissions ...string) *Client {
	return s.WithToken(Token(s.t, user, auth.Claims{Permissions: permissions}))
}

// Admin returns a client that holds every permission.
func (s *Server) Admin() *Client { return s.As("root", "*") }

// With returns a client that also sends the header.
func (c *Client) With(name, value string) *Client {
	with := *c
	with.Header = c.Header.Clone()
	with.Header.Set(name, value)
	return &with
}

// Try sends a request. The body is sent as it is if it is a string, and otherwise as JSON.
func (c *Client) Try(method, path string, body any) (*http.Response, error) {
	text, isText := body.(string)
	payload := []byte(text)
	if !isText && body != nil {
		var err error
		if payload, err = json.Marshal(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(context.Background(), method, c.URL+path, bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	request.Header = c.Header.Clone()
	request.Header.Set("Content-Type", "application/json")
	return c.http.Do(request)
}

// Reply is a whole HTTP response.
type Reply struct {
	Status int
	Header http.Header
	Body   string
	// Code, Message and Data are the envelope's.
	Code, Message string
	Data          gjson.Result

	t testing.TB
}

// Do sends a request and reads the whole response.
func (c *Client) Do(method, path string, body any) *Reply {
	c.T.Helper()
	response, err := c.Try(method, path, body) //nolint:bodyclose // read closes it
	if err != nil {
		c.T.Fatal(err)
	}
	return c.read(response)
}

func (c *Client) read(response *http.Response) *Reply {
	c.T.Helper()
	defer time.AfterFunc(Patience, func() { _ = response.Body.Close() }).Stop()
	text, err := io.ReadAll(response.Body)
	if err != nil || response.Body.Close() != nil {
		c.T.Fatalf("read the response: %v\n%.2000s", err, text)
	}
	parsed := gjson.ParseBytes(text)
	return &Reply{
		t: c.T, Status: response.StatusCode, Header: response.Header, Body: string(text),
		Code: parsed.Get("code").Str, Message: parsed.Get("message").Str, Data: parsed.Get("data"),
	}
}

// Want fails the test unless the reply has the status.
func (r *Reply) Want(status int) *Reply {
	r.t.Helper()
	if r.Status != status {
		r.t.Fatalf("status %d, want %d: %.2000s", r.Status, status, r.Body)
	}
	return r
}

// Get returns the data of a GET that must succeed.
func (c *Client) Get(path string) gjson.Result {
	c.T.Helper()
	return c.Do(http.MethodGet, path, nil).Want(http.StatusOK).Data
}

// Post returns the data of a POST that must succeed.
func (c *Client) Post(path string, body any) gjson.Result {
	c.T.Helper()
	return c.Do(http.MethodPost, path, body).Want(http.StatusOK).Data
}

// AwaitRun waits until a run has the status, and returns its state.
func (c *Client) AwaitRun(runID, status string) (state gjson.Result) {
	c.T.Helper()
	Eventually(c.T, "the run is "+status, func() bool {
		state = c.Do(http.MethodGet, ACP+"/runs/"+runID, nil).Data
		return state.Get("runStatus").Str == status
	})
	return state
}
