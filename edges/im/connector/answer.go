package connector

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/actors/outbox"
)

// maxAnswerBytes keeps a runaway answer from filling a chat with hundreds of messages.
const maxAnswerBytes = 128 << 10

// origin is what a run remembers of where it was asked.
type origin struct {
	Channel string `json:"channel"`
	Place   Place  `json:"place"`
}

// job is a parcel's body: an answer to post, or a gate whose cards need to catch up with it.
type job struct {
	Answer *answer `json:"answer,omitempty"`
	Gate   *gate   `json:"gate,omitempty"`
}

// answer is text that must arrive, in as many messages as it takes.
type answer struct {
	Note string        `json:"note"`
	Keep time.Duration `json:"keep"`
	// Pos orders the answers of one run, which has one at each gate and one at its end.
	Pos      int64  `json:"pos"`
	Place    Place  `json:"place"`
	Markdown string `json:"markdown,omitempty"`
	Footer   string `json:"footer,omitempty"`
}

// progress is the note of a run or a notice.
type progress struct {
	// Preview is the message that grows, until an answer replaces its text.
	Preview *Posted `json:"preview,omitempty"`
	// Pos is of the latest answer that was begun, and Offset how far into its text the messages reach.
	Pos     int64 `json:"pos,omitempty"`
	Offset  int   `json:"offset,omitempty"`
	Done    bool  `json:"done,omitempty"`
	Refused bool  `json:"refused,omitempty"` // the message at Offset was refused
}

// placeOf returns where a run was asked, if that was in this channel.
func (c *Connector) placeOf(run *chat.Run) (Place, bool) {
	var from origin
	ours := run.Origin != nil && json.Unmarshal(run.Origin, &from) == nil && from.Channel == c.Name && run.Key.Tenant == c.Tenant
	return from.Place, ours
}

func lane(run *chat.Run) string { return strconv.FormatInt(run.Ref, 10) }

func (c *Connector) parcel(lane string, j job) chat.Parcel {
	body, _ := json.Marshal(j) // strings and numbers
	return chat.Parcel{Destination: c.Destination(), Lane: lane, Body: body}
}

// Announce is a chat.Announcer: what a chat must hear is stored with the change itself.
func (c *Connector) Announce(n chat.Notice) (parcels []chat.Parcel) {
	place, ours := c.placeOf(n.Run)
	if !ours {
		return nil
	}
	if n.Approval != nil {
		parcels = append(parcels, c.parcel("", job{Gate: &gate{ID: n.Approval.ID, ExpiresAt: n.Approval.ExpiresAt}}))
	}
	if n.Type == chat.ApprovalClosed {
		return parcels
	}
	end := n.Entry.End
	a := &answer{Note: "run/" + n.Run.ID, Keep: keepFor, Pos: n.Entry.Pos, Place: place, Markdown: n.Entry.Text}
	var footer []string
	switch {
	case n.Type == chat.ApprovalRequested:
		a.Markdown = end.Content
		footer = append(footer, "Waiting for approval to run "+n.Approval.Call.Name+". Those who may decide are asked privately, and can also decide in Parley's console.")
	case end.Error != nil && n.Entry.Streamed:
		footer = append(footer, "The answer stopped: "+end.Error.Message+".")
	}
	if len(a.Markdown) > maxAnswerBytes {
		a.Markdown = strings.ToValidUTF8(a.Markdown[:maxAnswerBytes], "")
		footer = append(footer, "The answer is too long for a chat. All of it is in Parley's console.")
	}
	if end.OutcomeUnknown {
		footer = append(footer, "A tool was interrupted, and whether it took effect is unknown.")
	}
	a.Footer = strings.Join(footer, "\n")
	return append(parcels, c.parcel(lane(n.Run), job{Answer: a}))
}

// tell has a notice delivered, unless one of the same name was within keep.
func (c *Connector) tell(ctx context.Context, name string, keep time.Duration, place Place, text string) error {
	parcel := c.parcel("", job{Answer: &answer{Note: "notice/" + name, Keep: keep, Pos: 1, Place: place, Footer: text}})
	parcel.ID = c.Name + "/" + name
	defer c.Outbox.Nudge()
	return c.Notes.AddParcel(ctx, parcel)
}

// Deliver is an outbox.Courier. It goes on from where the last attempt, on any node, stopped.
func (c *Connector) Deliver(ctx context.Context, parcel *chat.Parcel) error {
	var j job
	if err := json.Unmarshal(parcel.Body, &j); err != nil {
		return errors.Join(outbox.ErrUndeliverable, err)
	}
	if j.Gate != nil {
		return c.deliverCards(ctx, j.Gate)
	}
	return c.deliverAnswer(ctx, j.Answer)
}

func (c *Connector) deliverAnswer(ctx context.Context, a *answer) (err error) {
	text := withFooter(a.Markdown, a.Footer)
	for done := false; !done && err == nil; {
		err = withNote(ctx, c, a.Note, time.Now().Add(a.Keep), func(ctx context.Context, p *progress) (err error) {
			if p.Pos < a.Pos {
				*p = progress{Preview: p.Preview, Pos: a.Pos}
			}
			if p.Pos == a.Pos && !p.Done {
				err = c.sendPart(ctx, a, text, p)
			}
			done = p.Done || p.Pos > a.Pos
			return err
		})
	}
	return err
}

// sendPart makes the next call that an answer needs.
func (c *Connector) sendPart(ctx context.Context, a *answer, text Text, p *progress) (err error) {
	part, next := text.Next(p.Offset, func(part Text) bool { return c.Platform.Fits(part, p.Offset == 0) })
	message := Outgoing{Text: part, Key: fmt.Sprint(c.Name, "/", a.Note, "/", p.Pos, "/", p.Offset, "/", p.Refused)}
	if p.Refused {
		message.Text = Plain("The chat service refused this part of the answer. It is in Parley's console.")
	}
	switch {
	case strings.TrimSpace(part.String()) == "": // which platforms refuse
	case p.Preview != nil:
		if err = c.edit(ctx, a.Place, *p.Preview, message); errors.Is(err, outbox.ErrUndeliverable) {
			p.Preview = nil // someone deleted it
			return nil
		}
	default:
		if _, err = c.post(ctx, a.Place, message); errors.Is(err, outbox.ErrUndeliverable) && !p.Refused && a.Markdown != "" {
			c.Log.Warn("the chat service refused a message", "channel", c.Name, "error", err)
			p.Refused = true
			return nil
		}
	}
	if err == nil {
		*p = progress{Pos: p.Pos, Offset: next, Done: next == 0}
	}
	return err
}

func withFooter(markdown, footer string) Text {
	text := Markdown(markdown)
	switch blank := strings.TrimSpace(text.String()) == ""; {
	case blank && footer == "":
		return Plain("The agent gave no text.")
	case blank:
		return Plain(footer)
	case footer == "":
		return text
	default:
		return append(text, Span{Text: "\n\n"}, Span{Text: footer, Style: Italic})
	}
}

func (c *Connector) post(ctx context.Context, in Place, message Outgoing) (Posted, error) {
	if wait := c.pacer.take(in, posting); wait > 0 {
		return Posted{}, outbox.Later{Wait: wait, Planned: true}
	}
	posted, err := c.Platform.Post(ctx, in, message)
	return posted, c.heed(in, posting, err)
}

func (c *Connector) edit(ctx context.Context, in Place, posted Posted, message Outgoing) error {
	if wait := c.pacer.take(in, editing); wait > 0 {
		return outbox.Later{Wait: wait, Planned: true}
	}
	return c.heed(in, editing, c.Platform.Edit(ctx, posted, message))
}

// heed passes on a call's error, and obeys it if it asks to wait.
func (c *Connector) heed(in Place, kind call, err error) error {
	if later, ok := errors.AsType[outbox.Later](err); ok {
		c.pacer.obey(in, kind, later.Wait)
	}
	return err
}
