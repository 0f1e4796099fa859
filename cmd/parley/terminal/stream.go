package terminal

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/parley/parley/actors/chat"
)

const (
	attempts = 10
	// silence is four of the server's heartbeats.
	silence = time.Minute
)

var errCut = errors.New("the stream was cut off")

// progress is how far one stream has come, across reconnections.
type progress struct {
	cursor string
	gate   gjson.Result
}

// stream shows a turn's events, and returns its gate if it pauses. Repeating the request is safe, so it does that when the stream breaks.
func (c *Client) stream(ctx context.Context, path string, body any) (gjson.Result, error) {
	var at progress
	for attempt := 1; ; attempt++ {
		before := at.cursor
		err := c.read(ctx, path, body, &at)
		if at.cursor != before {
			attempt = 1
		}
		refusal, refused := errors.AsType[*chat.Error](err)
		if err == nil || attempt == attempts || refused && !refusal.Retryable || c.runID == "" && !refused {
			return at.gate, err
		}
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return at.gate, ctx.Err()
		}
	}
}

func (c *Client) read(ctx context.Context, path string, body any, at *progress) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	watchdog := time.AfterFunc(silence, hangUp)
	defer watchdog.Stop()
	response, err := c.post(ctx, path, body, at.cursor)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	c.runID = response.Header.Get("X-Run-Id")
	c.ConversationID, _ = strconv.ParseInt(response.Header.Get("X-Conversation-Id"), 10, 64)
	var name string
	var data gjson.Result
	for lines := bufio.NewReader(response.Body); ; watchdog.Reset(silence) {
		line, err := lines.ReadString('\n')
		if err != nil {
			return errCut
		}
		switch field, value, _ := strings.Cut(strings.TrimSpace(line), ": "); field {
		case "event":
			name = value
		case "data":
			data = gjson.Parse(value)
		case "id": // the last line of an event
			at.cursor = value
			if code := data.Get("code").Str; code == chat.ErrInterrupted.Code || code == chat.ErrDraining.Code {
				return errCut
			}
			if c.show(name, data); name == chat.EventConfirmRequired {
				at.gate = data
			}
			if name == chat.EventDone || name == chat.EventError {
				return nil
			}
		}
	}
}

func (c *Client) cancel(ctx context.Context) error {
	if c.runID == "" {
		return nil
	}
	ctx, stop := context.WithTimeout(ctx, 5*time.Second)
	defer stop()
	response, err := c.post(ctx, "/runs/"+c.runID+"/cancel", struct{}{}, "")
	if err != nil {
		return fmt.Errorf("the turn was not cancelled: %w", err)
	}
	c.print("\n[cancelled]\n")
	return response.Body.Close()
}

func (c *Client) post(ctx context.Context, path string, body any, cursor string) (*http.Response, error) {
	payload, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimRight(c.URL, "/")+"/api/ai/aurabot"+path, bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + c.Token}, "Content-Type": {"application/json"}, "Last-Event-Id": {cursor}}
	response, err := http.DefaultClient.Do(request)
	if err != nil || response.StatusCode == http.StatusOK {
		return response, err
	}
	defer response.Body.Close()
	refusal := &chat.Error{Message: response.Status, Retryable: response.StatusCode > http.StatusInternalServerError}
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<16)).Decode(refusal) // a proxy's error page leaves the status as the message
	return nil, refusal
}
