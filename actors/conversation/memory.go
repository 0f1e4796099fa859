package conversation

import (
	"hash/maphash"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/parley/parley/actors/chat"
)

// draft is the reply being written. It is stored once, whole.
type draft struct {
	text, thinking         strings.Builder
	textSize, thinkingSize int // in code points
}

func (d *draft) add(run *chat.Run, text, thinking string) *chat.Draft {
	added := &chat.Draft{RunID: run.ID, UserID: run.User.ID, Text: text, Thinking: thinking, TextOffset: d.textSize, ThoughtOffset: d.thinkingSize}
	d.text.WriteString(text)
	d.thinking.WriteString(thinking)
	d.textSize += utf8.RuneCountInString(text)
	d.thinkingSize += utf8.RuneCountInString(thinking)
	return added
}

func (d *draft) whole(run *chat.Run) *chat.Draft {
	return &chat.Draft{RunID: run.ID, UserID: run.User.ID, Text: d.text.String(), Thinking: d.thinking.String()}
}

func (d *draft) moveTo(entry *chat.Entry) {
	entry.Streamed, entry.Text, entry.Thinking = true, d.text.String(), d.thinking.String()
	*d = draft{}
}

// salvageTo keeps the text of a reply that was cut short.
func (d *draft) salvageTo(entry *chat.Entry) {
	if d.textSize > 0 {
		d.moveTo(entry)
	}
	entry.Restarted = d.thinkingSize > 0 // so that cursors forget the thinking
	*d = draft{}
}

// keySet tells a dedup key that is surely new from one that storage must be asked about.
type keySet struct {
	hashes  map[uint64]struct{}
	partial bool
}

const maxKeys = 4096

var keySeed = maphash.MakeSeed()

func (k *keySet) mayHave(key string) bool {
	_, seen := k.hashes[maphash.String(keySeed, key)]
	return seen || k.partial
}

func (k *keySet) add(key string) {
	switch {
	case k.partial || len(k.hashes) >= maxKeys:
		k.hashes, k.partial = nil, true
	case k.hashes == nil:
		k.hashes = map[uint64]struct{}{maphash.String(keySeed, key): {}}
	default:
		k.hashes[maphash.String(keySeed, key)] = struct{}{}
	}
}

// recent is the end of the log, kept so that a turn need not read its history from storage.
type recent struct {
	entries []*chat.Entry // every one past after; only ever appended to, since turns share it
	after   int64
	bytes   int
}

const maxRecentBytes = 4 << 20

func (r *recent) add(entries []*chat.Entry) {
	r.entries = append(r.entries, entries...)
	for _, entry := range entries {
		r.bytes += entry.Size()
	}
	r.dropWhile(func(*chat.Entry) bool { return r.bytes > maxRecentBytes })
}

func (r *recent) dropWhile(old func(*chat.Entry) bool) {
	for len(r.entries) > 0 && old(r.entries[0]) {
		r.after, r.bytes, r.entries = r.entries[0].Pos, r.bytes-r.entries[0].Size(), r.entries[1:]
	}
}

// context returns what Store.Context would, or nil if some of it is not here. It forgets what is older.
func (r *recent) context(run *chat.Run, messages int) []*chat.Entry {
	oldest := max(1, run.MessageSeq-int64(messages))
	first := slices.IndexFunc(r.entries, func(e *chat.Entry) bool { return e.Message != nil && e.Message.Seq >= oldest })
	if first < 0 || r.entries[first].Message.Seq != oldest {
		return nil
	}
	keep := r.entries[first].Pos
	r.dropWhile(func(e *chat.Entry) bool { return e.Pos < keep })
	return slices.Clip(r.entries)
}

// backfill takes the context that a turn had to read, which has no gaps up to its run's message.
func (r *recent) backfill(run *chat.Run, loaded []*chat.Entry) {
	if len(loaded) == 0 || run.FirstPos < r.after || loaded[0].Pos > r.after {
		return
	}
	older := slices.DeleteFunc(slices.Clone(loaded), func(e *chat.Entry) bool { return e.Pos > r.after })
	newer := r.entries
	*r = recent{after: older[0].Pos - 1}
	r.add(append(older, newer...))
}
