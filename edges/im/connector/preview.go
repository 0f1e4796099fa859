package connector

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/actors/outbox"
	"github.com/parley/parley/actors/subscriber"
)

const (
	// previewEvery is also how long a turn runs unseen, so that a quick answer is a single post.
	previewEvery = 500 * time.Millisecond
	maxPreviews  = 256
)

var errOvertaken = errors.New("the rest is up to the answer")

// preview shows a turn's text while it is written, in one message.
type preview struct {
	run   chat.Run
	pos   int64 // where this stretch of the run began
	place Place

	reply strings.Builder // the model's latest
	tool  string          // the call that followed it
	shown string
	begun bool
}

// Observe is a chat.Observer. It previews a turn on the node that runs it, whoever started or resumed it.
func (c *Connector) Observe(run *chat.Run, entry *chat.Entry) {
	if entry.Started == nil {
		return
	}
	if place, ours := c.placeOf(run); ours {
		select {
		case c.started <- &preview{run: *run, pos: entry.Pos, place: place}:
		default:
		}
	}
}

func (c *Connector) follow(ctx context.Context, p *preview) {
	if !sleep(ctx, previewEvery) {
		return
	}
	backlog := subscriber.NewBacklog(c.Limits.SubscriberBytes, func() {})
	receipt, err := c.Turns.Follow(ctx, &p.run.User, p.run.ID, &chat.Cursor{Pos: p.pos}, backlog)
	if err != nil {
		return
	}
	defer receipt.Close()
	for sleep(ctx, previewEvery/2) {
		events, closed, _ := backlog.Take(nil)
		if closed || !p.read(events) {
			return
		}
		if err := c.show(ctx, p); err != nil && !errors.As(err, new(outbox.Later)) {
			return
		}
	}
}

// read reports false if the turn starts again, here or on another node. It then has a new preview in the same message.
func (p *preview) read(events []*chat.Event) bool {
	for _, event := range events {
		switch data := event.Data.(type) {
		case chat.Reset, chat.TurnStarted:
			return false
		case chat.ToolStart:
			p.tool = data.ToolName
		case chat.Text:
			if event.Name != chat.EventChunk {
				continue
			}
			if p.tool != "" {
				p.tool = ""
				p.reply.Reset()
			}
			if p.reply.Len() < maxPartBytes {
				p.reply.WriteString(data.Content)
			}
		}
	}
	return true
}

func (c *Connector) show(ctx context.Context, p *preview) error {
	state := p.reply.String() + p.tool
	if state == p.shown {
		return nil
	}
	if !p.begun {
		// Earlier answers go first.
		if busy, err := c.Notes.LaneBusy(ctx, c.Destination(), lane(&p.run)); busy || err != nil {
			return err
		}
		p.begun = true
	}
	if c.pacer.take(p.place, previewing) > 0 {
		return nil
	}
	footer := "…"
	if p.tool != "" {
		footer = "Running " + p.tool + "…"
	}
	reply := p.reply.String()
	part, next := withFooter(strings.ToValidUTF8(reply[:min(len(reply), maxPartBytes)], ""), footer).
		Next(0, func(part Text) bool { return c.Platform.Fits(part, true) })
	err := withNote(ctx, c, "run/"+p.run.ID, time.Now().Add(keepFor), func(ctx context.Context, note *progress) error {
		if note.Pos > p.pos {
			return errOvertaken
		}
		return c.heed(p.place, previewing, c.write(ctx, p, note, part))
	})
	if err == nil {
		if p.shown = state; next > 0 {
			return errOvertaken // the message is full
		}
	}
	return err
}

func (c *Connector) write(ctx context.Context, p *preview, note *progress, text Text) error {
	if note.Preview == nil {
		posted, err := c.Platform.Post(ctx, p.place, Outgoing{Text: text, Key: fmt.Sprint(p.run.ID, "/preview/", note.Pos)})
		if err == nil {
			note.Preview = &posted
		}
		return err
	}
	err := c.Platform.Edit(ctx, *note.Preview, Outgoing{Text: text})
	if err == nil || errors.As(err, new(outbox.Later)) || errors.Is(err, outbox.ErrUndeliverable) {
		return err
	}
	return errMayLand
}
