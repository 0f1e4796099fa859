package chat

import (
	"strings"
	"testing"
)

func TestMentionsCountTowardsAnEntrysSize(t *testing.T) {
	entry := &Entry{Message: &Posted{Mentions: []string{strings.Repeat("m", 4096)}}}
	if size := entry.Size(); size < 4096 {
		t.Errorf("the size is %d, less than its mentions", size)
	}
}
