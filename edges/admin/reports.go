package admin

import (
	"net/http"
	"slices"
	"time"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/api"
)

const defaultUsageDays = 31

var statuses = []chat.Status{"", chat.Queued, chat.Running, chat.Pending, chat.Success, chat.Denied, chat.Expired, chat.Cancelled, chat.Failed}

func (e edge) runs(r *http.Request) (any, error) {
	q := api.QueryOf(r)
	query := chat.RunQuery{
		Tenant: api.Caller(r).Tenant, Status: q.Name("status"), Agent: q.Name("agentCode"), Source: q.Name("source"), UserID: q.Name("userId"),
		ConversationID: q.Number("conversationId", 1, chat.MaxID, 0), Period: q.Period(), Page: q.Page(),
	}
	if q.Err != nil {
		return nil, q.Err
	}
	if !slices.Contains(statuses, chat.Status(query.Status)) {
		return nil, chat.ErrInvalid.Withf("status must be one of %v", statuses[1:])
	}
	runs, total, err := e.Store.Runs(r.Context(), query)
	return api.ListOf(runs, total, query.Page, summaryOf), err
}

func (e edge) audit(r *http.Request) (any, error) {
	q := api.QueryOf(r)
	query := chat.AuditQuery{
		Tenant: api.Caller(r).Tenant, RunID: q.Name("runId"), Action: q.Name("action"), UserID: q.Name("userId"), Source: q.Name("source"),
		Period: q.Period(), Page: q.Page(),
	}
	if q.Err != nil {
		return nil, q.Err
	}
	records, total, err := e.Store.Audit(r.Context(), query)
	return api.List[chat.Audit]{Items: records, Total: total, Page: query.Page.Number, Size: query.Page.Size}, err
}

func (e edge) usage(r *http.Request) (any, error) {
	q := api.QueryOf(r)
	query := chat.UsageQuery{Tenant: api.Caller(r).Tenant, Agent: q.Name("agentCode"), Model: q.Name("model"), UserID: q.Name("userId"), Period: q.Period()}
	if q.Err != nil {
		return nil, q.Err
	}
	if query.Period == (chat.Period{}) {
		query.Period.From = time.Now().AddDate(0, 0, 1-defaultUsageDays)
	}
	items, err := e.Store.Usage(r.Context(), query)
	var totals chat.Usage
	for _, item := range items {
		totals = totals.Plus(item.Usage)
	}
	return map[string]any{"items": items, "totals": totals}, err
}
