package durability

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	. "github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/fakemodel"
)

// Each seed scripts a run of several replies, which end in a tool, a gate, a failure or a restart.
// One client follows it word by word; then another resumes from each id that the first was given.
func TestAnyCursorResumesWithNoGapOrRepeat(t *testing.T) {
	t.Parallel()
	s := Start(t)
	for seed := range uint64(25) {
		var seen Events
		var runID, kept string
		s, runID, seen, kept = scriptedRun(s, rand.New(rand.NewPCG(seed, 0)), JSON{"message": "go", "clientMsgId": fmt.Sprint(seed)})
		Equal(t, fmt.Sprint("the live text of seed ", seed), seen.Text(), kept)
		ada := s.As("ada")
		whole := ada.Follow(runID).Finish()
		for i, event := range seen {
			joined := slices.Concat(seen[:i+1], resuming(ada, event.ID).Follow(runID).Finish().Events)
			what := fmt.Sprintf("seed %d, after %s %s", seed, event.Name, event.ID)
			Equal(t, what+": the text", joined.Text(), kept)
			Equal(t, what+": the tool events", toolEvents(joined), toolEvents(whole.Events))
			Equal(t, what+": the end", joined.Last().Data.Raw, whole.Last().Data.Raw)
		}
	}
}

func toolEvents(events Events) (found []string) {
	for _, event := range events {
		if event.Name == "tool_start" || event.Name == "tool_result" {
			found = append(found, event.Name+event.Data.Raw)
		}
	}
	return found
}

func scriptedRun(s *Server, random *rand.Rand, body JSON) (_ *Server, runID string, seen Events, kept string) {
	const tool, gate, failure, restart, last = 0, 1, 2, 3, 4
	endings := make([]int, random.IntN(5))
	for i := range endings {
		endings[i] = random.IntN(last)
	}
	replies := make(chan fakemodel.Reply, 1)
	s.Model.Script(func(*fakemodel.Request) fakemodel.Reply { return <-replies })
	stream := s.As("ada").Chat(body)
	for _, ending := range append(endings, last) {
		more, said := make(chan string, 1), ""
		replies <- fakemodel.Reply{
			Thinking: []string{"", "hm…"}[random.IntN(2)], More: more, Cut: ending == failure,
			Calls: map[int][]fakemodel.Call{tool: {{Name: "note_add", Arguments: "{}"}}, gate: {{Name: "customer_archive", Arguments: `{"ids":[1]}`}}}[ending],
		}
		for range 1 + random.IntN(3) {
			word := []string{"a", "é ", "😀😀", "e\u0301\r\n", "中文"}[random.IntN(5)]
			more <- word
			for said += word; slices.Concat(seen, stream.Events).Text() != kept+said; {
				stream.Until("chunk")
			}
		}
		if ending == restart {
			s.Stop()
			s = s.Start()
		}
		if close(more); ending != failure && ending != restart {
			kept += said
		}
		if ending == tool {
			continue
		}
		seen = append(seen, stream.Finish().Events...)
		switch ada := resuming(s.As("ada"), seen.Last().ID); ending {
		case gate:
			stream = ada.Execute(approve(stream.Gate()))
		case failure, restart:
			stream = ada.Chat(body)
		}
	}
	return s, stream.RunID, seen, kept
}
