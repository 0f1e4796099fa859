package chat

import (
	"testing"
	"time"
)

func TestQuantilesOfEvenlySpreadLatencies(t *testing.T) {
	var latencies Latencies
	if _, ok := latencies.Quantile(0.5); ok {
		t.Error("no turns have a median")
	}
	for ms := range 2048 {
		latencies.Add(time.Duration(ms) * time.Millisecond)
	}
	for share, want := range map[float64]time.Duration{0.25: 512 * time.Millisecond, 0.5: 1024 * time.Millisecond, 0.75: 1536 * time.Millisecond} {
		if got, _ := latencies.Quantile(share); got != want {
			t.Errorf("quantile %v is %v, want %v", share, got, want)
		}
	}
	latencies.Add(1000 * time.Hour)
	if latencies[len(latencies)-1] != 1 {
		t.Error("the last band does not take the longest turns")
	}
}
