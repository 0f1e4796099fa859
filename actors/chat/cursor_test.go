package chat

import (
	"errors"
	"strings"
	"testing"
	"unicode/utf8"
)

// A cursor comes from a client, so any string must be refused or be safe to render from.
func FuzzCursor(f *testing.F) {
	for _, seed := range []string{"", "0.0.0.0", "1.2.3.4", "1.F.zik0zj.0", "2gosa7pa2gv.c.0.0", "-1.0.0.0", "+1.0.0.0", "1.g.0.0", "1.0.0.0.0", "1_0.0.0.0", "１.0.0.0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, id string) {
		cursor, err := ParseCursor(id)
		if err != nil {
			if !errors.Is(err, ErrInvalid) || len(err.Error()) > 500 {
				t.Fatalf("the error is %q", err)
			}
			return
		}
		if again, err := ParseCursor(cursor.String()); err != nil || again != cursor {
			t.Fatalf("%+v came back as %+v (%v)", cursor, again, err)
		}
		if min(cursor.Pos, int64(cursor.Part), int64(cursor.Text), int64(cursor.Thought)) < 0 || cursor.Pos > MaxID {
			t.Fatalf("%+v is out of range", cursor)
		}
		entry := &Entry{Pos: cursor.Pos + 1, Streamed: true, Text: "é😀 text", Thinking: "中文", End: &End{Status: Success}}
		stored, after := cursor.Render(1, entry, SeesAll)
		drafted, _ := cursor.RenderDraft(1, &Draft{Text: entry.Text, Thinking: entry.Thinking}, SeesAll)
		for _, event := range append(stored, drafted...) {
			if text, ok := event.Data.(Text); ok && (!utf8.ValidString(text.Content) || !strings.HasSuffix(entry.Text, text.Content) && !strings.HasSuffix(entry.Thinking, text.Content)) {
				t.Fatalf("%+v gave %q", cursor, text.Content)
			}
		}
		if after.Pos != entry.Pos {
			t.Fatalf("%+v moved to %+v", cursor, after)
		}
	})
}
