package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
)

// memory is what many sockets and many conversations leave a server holding.
func memory(l *lab) error {
	fmt.Println("\nmemory")
	for name, load := range map[string]workload{
		"15,000 sockets": fanout(15_000), "10,000 sockets reconnecting": reconnect(10_000), "100,000 conversations": touch(100_000),
	} {
		if strings.Contains(name, *only) {
			measured, err := l.measure(l.parley(""), load)
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			fmt.Println(name)
			for _, key := range slices.Sorted(maps.Keys(measured)) {
				fmt.Printf("  %-24s%12.1f\n", key, measured[key])
			}
		}
	}
	return nil
}

// inParallel calls do with each number below n, from as many goroutines as there are workers.
func inParallel(n, workers int, do func(int) error) error {
	var (
		next    atomic.Int64
		running sync.WaitGroup
		errs    = make([]error, workers)
	)
	for worker := range workers {
		running.Go(func() {
			for i := int(next.Add(1)) - 1; i < n && errs[worker] == nil; i = int(next.Add(1)) - 1 {
				errs[worker] = do(i)
			}
		})
	}
	running.Wait()
	return cmp.Or(errs...)
}

func reconnect(sockets int) workload {
	return func(s *server) (figures, error) {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		room, conns := &parleyRoom{url: s.url}, make([]*websocket.Conn, sockets)
		joinAll := func() error {
			return inParallel(sockets, sockets, func(i int) (err error) {
				conns[i], err = room.join(ctx, i)
				return err
			})
		}
		leaveAll := func() {
			for _, conn := range conns {
				if conn != nil {
					_ = conn.CloseNow()
				}
			}
		}
		defer leaveAll()
		if err := errors.Join(room.create(ctx, sockets), joinAll()); err != nil {
			return nil, err
		}
		cpu, began := s.cpu(), time.Now()
		leaveAll()
		err := joinAll()
		return figures{"seconds": time.Since(began).Seconds(), "cpu_us_per_socket": float64((s.cpu() - cpu).Microseconds()) / float64(sockets)}, err
	}
}

func touch(conversations int) workload {
	return func(s *server) (figures, error) {
		before := s.memoryKiB()
		err := inParallel(conversations, 64, func(i int) error {
			_, err := call(context.Background(), s.url+"/api/ai/aurabot/chat/stream", bearerFor(user(i%64)), fmt.Sprintf(`{"message":%q}`, prompt(100, 0)))
			return err
		})
		busy := s.memoryKiB()
		time.Sleep(time.Minute) // past limits.idle_conversation
		return figures{"mib_before": float64(before / 1024), "mib_busy": float64(busy / 1024), "mib_a_minute_later": float64(s.memoryKiB() / 1024)}, err
	}
}
