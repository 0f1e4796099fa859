package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"time"
)

// turnLoad is clients that each run one turn after another. Its zero value is the burst workload.
type turnLoad struct {
	protocol         protocol
	clients, perChat int
	tokens           int
	gap              time.Duration
	tool             string
	padding          int // bytes added to each message
	bearer           func(client int) string
}

type tally struct {
	sync.Mutex
	turns         int
	firstError    error
	first, delays []time.Duration
}

func (t *tally) add(first time.Duration, delays []time.Duration, err error) {
	t.Lock()
	defer t.Unlock()
	t.turns++
	t.first, t.delays, t.firstError = append(t.first, first), append(t.delays, delays...), cmp.Or(t.firstError, err)
}

func (l turnLoad) measure(s *server) (figures, error) {
	l.clients, l.perChat, l.tokens, l.tool = cmp.Or(l.clients, 64), cmp.Or(l.perChat, 10), cmp.Or(l.tokens, 100), cmp.Or(l.tool, "-")
	if l.protocol == nil {
		l.protocol = acp
	}
	if l.bearer == nil {
		l.bearer = func(client int) string { return bearerFor(user(client)) }
	}
	length := 4 * time.Second
	if l.gap > 0 {
		length = 5 * time.Second
	}
	l.run(s.url, time.Second)
	cpu, start := s.cpu(), time.Now()
	t := l.run(s.url, length)
	elapsed := time.Since(start)
	time.Sleep(500 * time.Millisecond) // deferred writes are part of the cost
	cpu = s.cpu() - cpu
	return figures{
		"turns_per_s":        float64(t.turns) / elapsed.Seconds(),
		"cpu_us_per_turn":    float64(cpu.Microseconds()) / float64(t.turns),
		"first_token_p50_ms": percentileMs(t.first, .5), "first_token_p99_ms": percentileMs(t.first, .99),
		"token_delay_p50_ms": percentileMs(t.delays, .5), "token_delay_p99_ms": percentileMs(t.delays, .99),
		"memory_mib": float64(s.memoryKiB() / 1024),
	}, t.firstError
}

// run takes a URL, or those of several nodes with spaces between.
func (l turnLoad) run(url string, length time.Duration) *tally {
	urls := strings.Fields(url)
	var (
		t       tally
		clients sync.WaitGroup
	)
	end := time.Now().Add(length)
	ctx, cancel := context.WithDeadline(context.Background(), end.Add(2*time.Minute))
	defer cancel()
	message := strings.Repeat("word ", l.padding/5) + promptWithTool(l.tokens, l.gap, l.tool)
	for n := range l.clients {
		clients.Go(func() {
			c := &chatter{bearer: l.bearer(n), message: message}
			defer c.hangUp()
			time.Sleep(rand.N(1 + min(length, l.gap*time.Duration(l.tokens)))) // spread paced streams evenly
			for err := error(nil); err == nil && time.Now().Before(end); c.turn++ {
				if c.turn%l.perChat == 0 {
					c.conversation = 1 + rand.Int64N(1<<40-1)
				}
				c.url, c.reply, c.began, c.first = urls[rand.IntN(len(urls))], tokenReader{}, time.Now(), 0
				if err = l.protocol(ctx, c); err == nil && c.reply.next != l.tokens {
					err = fmt.Errorf("got %d of %d tokens, ending %.300s", c.reply.next, l.tokens, c.last)
				}
				t.add(c.first-l.gap, c.reply.delays, err)
			}
		})
	}
	clients.Wait()
	return &t
}
