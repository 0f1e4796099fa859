package chat

import (
	"encoding/json"
	"fmt"

	"github.com/tidwall/gjson"
)

// ResultContract is the data of result_contract: a result in a form that a UI can show.
type ResultContract struct {
	ToolID      string          `json:"toolId"`
	OutputType  string          `json:"outputType"`
	RenderHint  string          `json:"renderHint"`
	TextSummary string          `json:"textSummary"`
	Table       *Table          `json:"table,omitempty"`
	Data        json.RawMessage `json:"data,omitempty"`
}

// Table is a list of records, with their keys in order of first appearance.
type Table struct {
	Columns []string        `json:"columns"`
	Rows    json.RawMessage `json:"rows"`
}

// Contract returns nil unless the result is a list of records or structured content.
func (r *Result) Contract() *ResultContract {
	if !r.Success {
		return nil
	}
	contract := &ResultContract{ToolID: r.CallID, OutputType: "structured_result", RenderHint: "json", TextSummary: r.Name + " returned structured data"}
	if r.Structured {
		contract.Data = r.Value
	}
	for _, field := range gjson.ParseBytes(r.Value).ForEach {
		if table, rows := tableOf(field); rows > 0 {
			contract.RenderHint, contract.Table = "table", table
			contract.TextSummary = fmt.Sprintf("%s returned %d record(s)", r.Name, rows)
			break
		}
	}
	if contract.Table == nil && contract.Data == nil {
		return nil
	}
	return contract
}

func tableOf(list gjson.Result) (table *Table, rows int) {
	if !list.IsArray() {
		return nil, 0
	}
	table = &Table{Columns: []string{}, Rows: json.RawMessage(list.Raw)}
	seen := map[string]bool{}
	for _, record := range list.ForEach {
		if !record.IsObject() {
			return nil, 0
		}
		rows++
		for key := range record.ForEach {
			if !seen[key.Str] {
				seen[key.Str] = true
				table.Columns = append(table.Columns, key.Str)
			}
		}
	}
	return table, rows
}
