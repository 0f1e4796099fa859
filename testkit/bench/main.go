// Bench puts the same load on Parley and on its peers, and reports what it cost the server.
// It runs from the repository's root, on Linux, and talks only to servers that it starts on loopback.
package main

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"
)

// figures is what one round measured.
type figures map[string]float64

// A workload loads a server that has just started.
type workload func(*server) (figures, error)

type comparison struct {
	peer string
	load workload
}

var comparisons = map[string]comparison{
	"burst":  {"eino", turnLoad{}.measure},
	"paced":  {"eino", turnLoad{clients: 500, gap: 20 * time.Millisecond}.measure},
	"crowd":  {"eino", turnLoad{clients: 1500, gap: 20 * time.Millisecond}.measure},
	"quiet":  {"eino", turnLoad{clients: 1, tokens: 10, gap: 20 * time.Millisecond}.measure},
	"fanout": {"centrifugo", fanout(2000)},
}

var studies = map[string]func(*lab) error{"wide": wide, "large": large, "scale": scale, "memory": memory, "nodes": nodes}

var (
	rounds     = flag.Int("rounds", 3, "rounds of each comparison; the median is reported")
	onPostgres = flag.Bool("postgres", false, "store in a Postgres that is started for the run, and count its CPU")
	only       = flag.String("only", "", "in a study, only the rows whose name holds this")
	seededRuns = flag.Int("runs", 100_000, "runs in the database of the scale study")
)

func main() {
	flag.Parse()
	if err := run(flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(names []string) error {
	if len(names) == 2 && names[0] == "model" {
		return serveModel(names[1])
	}
	known := slices.Concat(slices.Sorted(maps.Keys(comparisons)), slices.Sorted(maps.Keys(studies)))
	if len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(known, name) }) {
		return fmt.Errorf("usage: bench [flags] NAME…, each one of %v", known)
	}
	l, err := openLab()
	defer l.close()
	for _, name := range names {
		switch {
		case err != nil:
		case studies[name] != nil:
			err = studies[name](l)
		default:
			err = l.compare(name, comparisons[name])
		}
	}
	return err
}

// compare runs the two sides in turn, so that both meet the same machine.
func (l *lab) compare(name string, c comparison) error {
	var ours, theirs []figures
	for range *rounds {
		our, ourErr := l.measure(l.parley(""), c.load)
		their, theirErr := l.measure(l.peer(c.peer), c.load)
		if err := errors.Join(ourErr, theirErr); err != nil {
			return err
		}
		ours, theirs = append(ours, our), append(theirs, their)
	}
	printSides(name, "parley", c.peer, ours, theirs)
	return nil
}

func printSides(title, left, right string, ours, theirs []figures) {
	fmt.Printf("\n%-24s%12s%12s%13s%16s\n", title, left, right, "right/left", "round by round")
	for _, key := range slices.Sorted(maps.Keys(ours[0])) {
		our, their := median(ours, key), median(theirs, key)
		var ratios []float64
		for i := range ours {
			ratios = append(ratios, theirs[i][key]/ours[i][key])
		}
		fmt.Printf("%-24s%12.1f%12.1f%13.2f%8.2f to %.2f\n", key, our, their, their/our, slices.Min(ratios), slices.Max(ratios))
	}
}

func median(all []figures, key string) float64 {
	values := make([]float64, len(all))
	for i, round := range all {
		values[i] = round[key]
	}
	slices.Sort(values)
	return values[len(values)/2]
}
