package mcptool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/actors/command"
)

// maxTools also ends a list whose pages go round in a circle.
const maxTools = 10_000

// A listing is the tools that can be offered, and what the operator should know about the rest.
type listing struct {
	tools  []*chat.Tool
	faults []error
}

func (s *Server) list(ctx context.Context, l *link) (*listing, error) {
	ctx, cancel := context.WithTimeout(ctx, s.spec.StartTimeout)
	defer cancel()
	byName, count := map[string]*mcp.Tool{}, 0
	for tool, err := range l.session.Tools(ctx, nil) {
		if err != nil {
			return nil, fmt.Errorf("list its tools: %w", err)
		}
		if count++; count > maxTools {
			return nil, fmt.Errorf("it lists more than %d tools", maxTools)
		}
		byName[tool.Name] = tool
	}
	listed := &listing{}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if tool, err := s.adopt(byName[name]); err != nil {
			listed.faults = append(listed.faults, fmt.Errorf("the tool %.100q is left out: %w", name, err))
		} else {
			listed.tools = append(listed.tools, tool)
		}
	}
	for _, name := range s.spec.Named {
		if byName[name] == nil {
			listed.faults = append(listed.faults, fmt.Errorf("there are settings for %q, but the server has no such tool", name))
		}
	}
	return listed, nil
}

func (s *Server) adopt(tool *mcp.Tool) (*chat.Tool, error) {
	name, policy := tool.Name, s.spec.Policy(tool.Name)
	if !chat.ValidName(s.Prefix() + name) {
		return nil, errors.New("its name is too long or holds a control character")
	}
	encoded := portable(tool.InputSchema)
	if _, err := command.CompileForeignSchema(encoded); err != nil {
		return nil, fmt.Errorf("its input schema is not valid: %w", err)
	}
	return &chat.Tool{
		Name: s.Prefix() + name, Description: cmp.Or(tool.Description, tool.Title), Schema: encoded, Policy: policy,
		Invoke: func(ctx context.Context, call chat.Invocation) (chat.Output, error) {
			return s.invoke(ctx, name, policy.Repeatable(), call)
		},
	}, nil
}

// portable gives a schema the outline that model providers and MCP clients insist on. One that lacks it would fail their whole list.
func portable(inputSchema any) json.RawMessage {
	given, _ := inputSchema.(map[string]any)
	named, _ := given["properties"].(map[string]any)
	properties := map[string]any{}
	for name, property := range named {
		switch properties[name] = property; property {
		case true:
			properties[name] = map[string]any{}
		case false:
			properties[name] = map[string]any{"not": map[string]any{}}
		}
	}
	schema := map[string]any{}
	maps.Copy(schema, given)
	schema["type"], schema["properties"] = "object", properties
	if schema["required"] == nil {
		delete(schema, "required")
	}
	encoded, _ := json.Marshal(schema) // it was just decoded
	return encoded
}
