package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/cmd/parley/config"
)

type customer struct {
	ID     int    `json:"id"`
	Name   string `json:"name"`
	City   string `json:"city"`
	Status string `json:"status"`
}

type order struct {
	ID       int     `json:"id"`
	Customer string  `json:"customer"`
	TotalUSD float64 `json:"totalUsd"`
	Status   string  `json:"status"`
}

// crm is sample data in memory.
type crm struct {
	mu        sync.Mutex
	customers []customer
	orders    []order
}

// input is the fields of all four tools.
type input struct {
	Keyword string `json:"keyword,omitempty"`
	IDs     []int  `json:"ids,omitempty"`
	OrderID int    `json:"orderId,omitempty"`
}

func newCRM() *crm {
	return &crm{
		customers: []customer{
			{1, "Acme Anvils", "Denver", "active"}, {2, "Acme Rockets", "Tucson", "active"}, {3, "Acme Paints", "Leeds", "active"},
			{4, "Blue Harbor Foods", "Lisbon", "active"}, {5, "青松科技", "杭州", "active"},
		},
		orders: []order{
			{1001, "Acme Anvils", 420, "paid"}, {1002, "Blue Harbor Foods", 1280.5, "paid"},
			{1003, "青松科技", 18900, "paid"}, {1004, "Acme Rockets", 75.25, "shipped"},
		},
	}
}

func (c *crm) tools() chat.FixedTools {
	const search = `{"type":"object","properties":{"keyword":{"type":"string","description":"Part of a customer's name. Leave it out for all."}}}`
	return chat.FixedTools{
		c.tool("customer.query", "Find customers by name.", search,
			config.ToolRules{Permission: "crm.customer.read", Risk: chat.RiskRead}, c.findCustomers),
		c.tool("order.query", "List orders, by customer name.", search,
			config.ToolRules{Permission: "crm.order.read", Risk: chat.RiskRead}, c.findOrders),
		c.tool("customer.archive", "Archive customers by id.",
			`{"type":"object","properties":{"ids":{"type":"array","items":{"type":"integer"},"minItems":1}},"required":["ids"]}`,
			config.ToolRules{Permission: "crm.customer.archive"}, c.archive),
		c.tool("order.refund", "Refund an order in full. Someone in finance must approve.",
			`{"type":"object","properties":{"orderId":{"type":"integer"}},"required":["orderId"]}`,
			config.ToolRules{Permission: "crm.order.refund", Approvers: "crm.order.approve"}, c.refund),
	}
}

func (c *crm) tool(name, description, schema string, rules config.ToolRules, run func(input) (result any, failure string)) *chat.Tool {
	return &chat.Tool{Name: name, Description: description, Schema: json.RawMessage(schema), Policy: rules.Policy(),
		Invoke: func(_ context.Context, call chat.Invocation) (chat.Output, error) {
			var in input
			if json.Unmarshal(call.Input, &in) != nil {
				return chat.Output{Failure: "An id is not a whole number in range."}, nil //nolint:nilerr // the tool's own answer
			}
			c.mu.Lock()
			defer c.mu.Unlock()
			result, failure := run(in)
			body, err := json.Marshal(result)
			return chat.Output{Body: body, Failure: failure}, err
		}}
}

func matching[T any](all []T, keyword string, name func(T) string) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !strings.Contains(strings.ToLower(name(item)), strings.ToLower(keyword)) })
}

func (c *crm) findCustomers(in input) (any, string) {
	return matching(c.customers, in.Keyword, func(c customer) string { return c.Name }), ""
}

func (c *crm) findOrders(in input) (any, string) {
	return matching(c.orders, in.Keyword, func(o order) string { return o.Customer }), ""
}

func (c *crm) archive(in input) (any, string) {
	archived := 0
	for i := range c.customers {
		if slices.Contains(in.IDs, c.customers[i].ID) && c.customers[i].Status != "archived" {
			c.customers[i].Status = "archived"
			archived++
		}
	}
	return map[string]int{"archived": archived}, ""
}

func (c *crm) refund(in input) (any, string) {
	i := slices.IndexFunc(c.orders, func(o order) bool { return o.ID == in.OrderID && o.Status != "refunded" })
	if i < 0 {
		return nil, fmt.Sprintf("Order %d does not exist or is already refunded.", in.OrderID)
	}
	c.orders[i].Status = "refunded"
	return map[string]any{"refundedUsd": c.orders[i].TotalUSD}, ""
}
