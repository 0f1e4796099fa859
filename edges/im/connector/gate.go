package connector

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/parley/parley/actors"
	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/actors/outbox"
)

const (
	// maxCards bounds how many people are asked about one gate.
	maxCards = 50
	// afterClick lets a click be acknowledged before its card changes. Feishu undoes a change that comes sooner.
	afterClick = time.Second
)

type gate struct {
	ID        string    `json:"id"`
	ExpiresAt time.Time `json:"expiresAt"`
}

// card is one person's message about a gate.
type card struct {
	Person string `json:"person"`
	Posted Posted `json:"posted"`
	// Settled says that it shows the outcome, or cannot be reached.
	Settled bool `json:"settled,omitempty"`
}

// deliverCards brings the cards level with the gate as it is now, so the order of its parcels does not matter.
func (c *Connector) deliverCards(ctx context.Context, g *gate) (err error) {
	for done := false; !done && err == nil; {
		err = withNote(ctx, c, "gate/"+g.ID, g.ExpiresAt.Add(keepFor), func(ctx context.Context, cards *[]card) error {
			approval, err := c.Store.Approval(ctx, c.Tenant, g.ID)
			switch {
			case errors.Is(err, chat.ErrNotFound):
				done, err = c.settleCard(ctx, *cards, Plain("This request was withdrawn: its conversation was deleted."))
			case err != nil:
			case approval.State == chat.ApprovalPending:
				done, err = c.sendCard(ctx, cards, approval)
			case time.Since(approval.DecidedAt) < afterClick:
				err = outbox.Later{Wait: afterClick, Planned: true}
			default:
				done, err = c.settleCard(ctx, *cards, c.cardOf(approval).Text)
			}
			if errors.Is(err, outbox.ErrUndeliverable) {
				c.Log.Warn("an approval card was refused", "channel", c.Name, "approval", g.ID, "error", err)
				return nil
			}
			return err
		})
	}
	return err
}

func (c *Connector) sendCard(ctx context.Context, cards *[]card, approval *chat.Approval) (done bool, err error) {
	for _, person := range c.deciders(approval) {
		if slices.ContainsFunc(*cards, func(sent card) bool { return sent.Person == person }) {
			continue
		}
		message := c.cardOf(approval)
		message.Key = approval.ID + "/" + person
		posted, err := c.post(ctx, Place{Person: person}, message)
		if err == nil || errors.Is(err, outbox.ErrUndeliverable) {
			*cards = append(*cards, card{Person: person, Posted: posted, Settled: err != nil})
		}
		return false, err
	}
	return true, nil
}

func (c *Connector) settleCard(ctx context.Context, cards []card, outcome Text) (done bool, err error) {
	i := slices.IndexFunc(cards, func(sent card) bool { return !sent.Settled })
	if i < 0 {
		return true, nil
	}
	err = c.edit(ctx, Place{Person: cards[i].Person}, cards[i].Posted, Outgoing{Text: outcome})
	cards[i].Settled = err == nil || errors.Is(err, outbox.ErrUndeliverable)
	return false, err
}

// deciders returns the platform's ids of those who may decide, the requester first.
func (c *Connector) deciders(approval *chat.Approval) (people []string) {
	for _, user := range c.Directory.Users(c.Tenant) {
		person := user.Identities[c.Identity]
		if person == "" {
			continue
		}
		switch p, err := c.Directory.Principal(c.Tenant, user.ID); {
		case err != nil || !approval.MayDecide(&p):
		case user.ID == approval.Requester:
			people = slices.Insert(people, 0, person)
		default:
			people = append(people, person)
		}
	}
	return people[:min(len(people), maxCards)]
}

// cardOf has buttons only while the gate is open, and only under the whole input.
func (c *Connector) cardOf(a *chat.Approval) Outgoing {
	title, input := "Approval needed", a.Call.Input
	switch a.State {
	case chat.ApprovalApproved:
		title = "Approved by " + c.nameOf(a.DecidedBy)
	case chat.ApprovalDenied:
		title = "Denied by " + c.nameOf(a.DecidedBy)
	case chat.ApprovalExpired:
		title = "Expired"
	case chat.ApprovalCancelled:
		title = "Cancelled"
	}
	if a.EditedInput != nil {
		title, input = title+", with this input instead", a.EditedInput
	}
	about := fmt.Sprintf(" (%s) for %s\n%.200s\n", a.Risk, c.nameOf(a.Requester), a.Description)
	if a.State == chat.ApprovalPending {
		about += "Open until " + a.ExpiresAt.UTC().Format("2006-01-02 15:04") + " UTC.\n"
	}
	head := Text{{Text: title, Style: Bold}, {Text: "\n"}, {Text: a.Call.Name, Style: Code}, {Text: about}}
	message := Outgoing{Text: append(slices.Clip(head), Span{Text: visible(input), Style: Block, Language: "json"})}
	switch {
	case !c.Platform.Fits(message.Text, true):
		message.Text = append(slices.Clip(head), Span{Text: "The input is too long to show here. See it, and decide, in Parley's console."})
	case a.State == chat.ApprovalPending:
		message.ApprovalID = a.ID
	}
	return message
}

// visible is the same JSON, with escapes for what could hide in a message or break out of its code block.
func visible(input json.RawMessage) string {
	var indented bytes.Buffer
	if len(input) > maxPartBytes || json.Indent(&indented, input, "", " ") != nil {
		return string(input)
	}
	var shown strings.Builder
	for _, r := range indented.String() {
		if r == '\n' || r != '`' && unicode.IsGraphic(r) {
			shown.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&shown, `\u%04x`, unit)
		}
	}
	return shown.String()
}

func (c *Connector) nameOf(userID string) string {
	user, _ := c.Directory.User(c.Tenant, userID) // a token's user need not be listed
	return cmp.Or(user.Name, userID)
}

// Click implements Inbox. The button proves nothing: whoever pressed it is authorised like any caller.
func (c *Connector) Click(ctx context.Context, click Click) error {
	by, err := c.principal(click.Sender)
	if err == nil {
		_, err = c.Turns.ResumeTurn(ctx, &by, actors.Decision{PendingTurnID: click.ApprovalID, Confirmed: &click.Confirmed}, nil)
	}
	if !refusal(err) {
		return err
	}
	return c.tell(ctx, "click/"+click.Sender+"/"+click.ID, keepFor, Place{Person: click.Sender}, "Your click changed nothing: "+chat.Public(err).Message+".")
}
