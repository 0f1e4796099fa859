// Package terminal is a chat client for the command line. It uses only the public API.
package terminal

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/parley/parley/actors/chat"
)

// Client is one conversation.
type Client struct {
	URL, Token, Agent string
	ConversationID    int64

	out   io.Writer
	lines <-chan string
	runID string
}

// Run chats until the input ends or ctx is done.
func (c *Client) Run(ctx context.Context, in io.Reader, out io.Writer) error {
	c.out, c.lines = out, readLines(in)
	for {
		line, ok := c.prompt(ctx, "> ")
		switch {
		case !ok:
			return nil
		case line == "":
			continue
		}
		body := map[string]any{"message": line, "agentCode": c.Agent, "clientMsgId": rand.Text()}
		if c.ConversationID != 0 {
			body["conversationId"] = c.ConversationID
		}
		err := c.turn(ctx, body)
		if ctx.Err() != nil {
			return c.cancel(context.WithoutCancel(ctx))
		}
		if err != nil {
			return err
		}
	}
}

// readLines is not waited for: a read from a terminal cannot be interrupted, and ends with the process.
func readLines(in io.Reader) <-chan string {
	lines := make(chan string)
	go func() {
		defer close(lines)
		for reader := bufio.NewReader(in); ; {
			line, err := reader.ReadString('\n')
			if line != "" {
				lines <- strings.TrimSpace(line)
			}
			if err != nil {
				return
			}
		}
	}()
	return lines
}

func (c *Client) prompt(ctx context.Context, text string) (line string, ok bool) {
	c.print(text)
	select {
	case line, ok = <-c.lines:
	case <-ctx.Done():
	}
	if !ok {
		c.print("\n")
	}
	return line, ok
}

func (c *Client) turn(ctx context.Context, message map[string]any) error {
	gate, err := c.stream(ctx, "/chat/stream", message)
	for err == nil && gate.Exists() {
		id := gate.Get("pendingTurnId").Str
		confirmed, answered := c.ask(ctx, gate)
		if !answered {
			c.print("Left waiting: " + id + "\n")
			break
		}
		gate, err = c.stream(ctx, "/execute", map[string]any{"pendingTurnId": id, "confirmed": confirmed})
		if refusal, ok := errors.AsType[*chat.Error](err); ok {
			c.print("Not decided: " + refusal.Message + ". The approval is " + id + ".\n")
			return nil
		}
	}
	return err
}

func (c *Client) ask(ctx context.Context, gate gjson.Result) (confirmed, answered bool) {
	c.print(fmt.Sprintf("\n%s (%s): %s\n  %s\n", gate.Get("toolName").Str, gate.Get("risk").Str, gate.Get("description").Str, visible(gate.Get("input").Raw)))
	for {
		line, ok := c.prompt(ctx, "Run it? [y/n] ")
		switch answer := strings.ToLower(line); {
		case !ok:
			return false, false
		case answer == "y" || answer == "yes":
			return true, true
		case answer == "n" || answer == "no":
			return false, true
		}
	}
}

func (c *Client) show(name string, data gjson.Result) {
	switch name {
	case chat.EventChunk:
		c.print(data.Get("content").Str)
	case chat.EventToolStart:
		c.print("\n[" + data.Get("toolName").Str + " " + data.Get("input").Raw + "]\n")
	case chat.EventToolResult:
		if !data.Get("success").Bool() {
			c.print("[failed: " + data.Get("result.error").String() + "]\n")
		}
	case chat.EventWarning:
		for _, warning := range data.Get("warnings").Array() {
			c.print("\n[warning: " + warning.Str + "]\n")
		}
	case chat.EventReset:
		c.print("\n[the answer starts again]\n")
	case chat.EventError:
		c.print("\n[error: " + data.Get("error").Str + "]\n")
	case chat.EventDone:
		c.print("\n")
	}
}

// print drops control characters, with which a model could redraw the screen and fake a gate.
func (c *Client) print(text string) {
	_, _ = io.WriteString(c.out, strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text))
}

// visible writes out the characters of a JSON text that would not show.
func visible(text string) string {
	var shown strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			shown.WriteRune(r)
		} else {
			fmt.Fprintf(&shown, `\u%04x`, r)
		}
	}
	return shown.String()
}
