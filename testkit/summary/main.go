// Summary reads `go test -json`, and prints failures, what was skipped and why, and a count.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
)

type event struct {
	Action, Package, Test, Output string
	Elapsed                       float64
}

type tally struct {
	passed, failed, skipped int
	broken                  bool
	output                  map[[2]string][]string
	skips                   map[string]map[string]int // reason → package → tests
	recap                   []string                  // what failed tests said last, which their servers' logs would bury
}

func main() {
	noSkips := flag.Bool("no-skips", false, "fail if any test was skipped")
	flag.Parse()
	t := tally{output: map[[2]string][]string{}, skips: map[string]map[string]int{}}
	for events := json.NewDecoder(os.Stdin); ; {
		var e event
		if err := events.Decode(&e); err != nil {
			t.broken = t.broken || !errors.Is(err, io.EOF)
			break
		}
		t.take(e)
	}
	for _, reason := range slices.Sorted(maps.Keys(t.skips)) {
		fmt.Printf("skipped, %s: %s\n", reason, strings.Join(slices.Sorted(maps.Keys(t.skips[reason])), ", "))
	}
	for _, line := range t.recap {
		fmt.Printf("%.500s\n", line)
	}
	fmt.Printf("%d passed, %d failed, %d skipped\n", t.passed, t.failed, t.skipped)
	if t.broken || t.passed == 0 || *noSkips && t.skipped > 0 {
		os.Exit(1)
	}
}

func (t *tally) take(e event) {
	key := [2]string{e.Package, e.Test}
	switch lines := t.output[key]; e.Action {
	case "build-output":
		fmt.Print(e.Output)
	case "output":
		t.output[key] = append(lines, e.Output)
	case "fail":
		t.fail(key)
	case "pass":
		if delete(t.output, key); e.Test == "" {
			fmt.Printf("ok  \t%s\t%.1fs\n", e.Package, e.Elapsed)
		} else {
			t.passed++
		}
	case "skip":
		if delete(t.output, key); e.Test != "" {
			t.skip(path.Base(e.Package), lines)
		}
	}
}

func (t *tally) fail(failed [2]string) {
	if t.broken = true; failed[1] != "" {
		t.failed++
		said := slices.DeleteFunc(slices.Clone(t.output[failed]), func(line string) bool { return !strings.Contains(line, "_test.go:") })
		for _, line := range said[max(0, len(said)-3):] {
			t.recap = append(t.recap, failed[1]+": "+strings.TrimSpace(line))
		}
	}
	// A package that dies leaves the output of unfinished tests behind.
	for key, lines := range t.output {
		if key == failed || failed[1] == "" && key[0] == failed[0] {
			fmt.Print(strings.Join(lines, ""))
			delete(t.output, key)
		}
	}
}

func (t *tally) skip(suite string, lines []string) {
	t.skipped++
	reason := "no reason given"
	for _, line := range lines {
		if _, said, ok := strings.Cut(line, ".go:"); ok {
			_, reason, _ = strings.Cut(strings.TrimSpace(said), ": ")
		}
	}
	if t.skips[reason] == nil {
		t.skips[reason] = map[string]int{}
	}
	t.skips[reason][suite]++
}
