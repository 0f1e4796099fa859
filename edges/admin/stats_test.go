package admin_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/parley/parley/edges/auth"
	. "github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/fakemodel"
)

func TestMain(m *testing.M) { Main(m) }

func TestStatsSumTurnsFailuresAndCost(t *testing.T) {
	const path = "/api/admin/run-stats"
	OnBothDatabases(t, func(t *testing.T, w *World) {
		s := w.Start()
		ada, admin := s.As("ada"), s.Admin()
		ada.Say("hello")
		gate := ada.Say(`call customer.archive {"ids":[1]}`).Gate()
		Equal(t, "turns while one waits", admin.Get(path).Get("totals.turns").Int(), 1)
		ada.Execute(JSON{"pendingTurnId": gate, "confirmed": true}).Finish()
		w.Model.Next(fakemodel.Reply{Status: http.StatusBadRequest})
		ada.Say("fail").Want("error")

		stats, usage := admin.Get(path), admin.Get("/api/admin/usage")
		Equal(t, "totals", stats.Get("totals.[turns,failed]").Raw, "[3,1]")
		Equal(t, "tokens", stats.Get("totals.[inputTokens,outputTokens]").Raw, usage.Get("totals.[inputTokens,outputTokens]").Raw)
		Equal(t, "millionths of a dollar", int(stats.Get("totals.costUsd").Float()*1e6+0.5), 900)
		Equal(t, "has a latency", stats.Get("totals.p95Ms").Int() >= max(1, stats.Get("totals.p50Ms").Int()), true)
		Equal(t, "a quiet step", stats.Get("items.0.[turns,p50Ms,costUsd]").Raw, "[0,null,null]")
		for query, turns := range map[string]int64{"?source=acp&agentCode=analyst": 3, "?source=mcp": 0, "?agentCode=other": 0, "?to=2020-01-01": 0} {
			Equal(t, query, admin.Get(path+query).Get("totals.turns").Int(), turns)
		}
		Equal(t, "steps", admin.Get(path+"?from=2020-01-01&to=2020-01-01&stepMinutes=720").Get("items.#.at").Raw, `["2020-01-01T00:00:00Z","2020-01-01T12:00:00Z"]`)
		stranger := s.WithToken(Token(t, "root", auth.Claims{Tenant: "other", Permissions: []string{"*"}}))
		Equal(t, "another tenant's turns", stranger.Get(path).Get("totals.turns").Int(), 0)

		ada.Do(http.MethodGet, path, nil).Want(http.StatusForbidden)
		for query, cause := range map[string]string{
			"?stepMinutes=7": "multiple of 5", "?stepMinutes=0": "stepMinutes", "?from=0002-01-01": "1000 steps",
			"?from=" + time.Now().AddDate(0, 0, 2).Format(time.DateOnly): "before to",
		} {
			Equal(t, query+" names its cause", strings.Contains(admin.Do(http.MethodGet, path+query, nil).Want(http.StatusBadRequest).Message, cause), true)
		}
	})
}
