package command

import (
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/parley/parley/actors/chat"
)

// Catalog is every tool of every source, kept current as the sources change.
type Catalog struct {
	sources []chat.ToolSource
	late    []LateSource
	log     *slog.Logger

	mu    sync.Mutex
	seen  [][]*chat.Tool
	index *index
}

type index struct {
	sorted []*Known
	byName map[string]*Known
	byWire map[string]*Known
}

// Known is a tool that is ready to be offered and checked.
type Known struct {
	*chat.Tool
	Offer  *chat.ToolOffer
	schema *jsonschema.Resolved
}

// NewCatalog returns a catalog in which an earlier source wins a clash of names.
func NewCatalog(log *slog.Logger, sources ...chat.ToolSource) *Catalog {
	c := &Catalog{sources: sources, log: log, seen: make([][]*chat.Tool, len(sources)), index: &index{}}
	for _, source := range sources {
		if late, ok := source.(LateSource); ok {
			c.late = append(c.late, late)
		}
	}
	return c
}

func (c *Catalog) current() *index {
	c.mu.Lock()
	defer c.mu.Unlock()
	changed := false
	for i, source := range c.sources {
		if tools := source.Tools(); !slices.Equal(tools, c.seen[i]) {
			c.seen[i], changed = tools, true
		}
	}
	if changed {
		c.index = c.build(slices.Concat(c.seen...))
	}
	return c.index
}

func (c *Catalog) build(tools []*chat.Tool) *index {
	built := &index{byName: map[string]*Known{}, byWire: map[string]*Known{}}
	slices.SortStableFunc(tools, func(a, b *chat.Tool) int { return strings.Compare(a.Name, b.Name) })
	for _, tool := range slices.CompactFunc(tools, func(a, b *chat.Tool) bool { return a.Name == b.Name }) {
		schema, err := CompileForeignSchema(tool.Schema)
		if err != nil {
			c.log.Warn("a tool is left out: its input schema is not valid", "tool", tool.Name, "error", err)
			continue
		}
		wire := wireName(tool.Name, false)
		if built.byWire[wire] != nil {
			wire = wireName(tool.Name, true)
		}
		known := &Known{Tool: tool, schema: schema, Offer: &chat.ToolOffer{Name: wire, Description: tool.Description, Schema: tool.Schema}}
		built.sorted = append(built.sorted, known)
		built.byName[tool.Name], built.byWire[wire] = known, known
	}
	return built
}

var unfitForWire = regexp.MustCompile(`[^a-zA-Z0-9_-]`)

// wireName fits a name to what every provider accepts: 64 letters, digits, "_" and "-".
func wireName(name string, distinct bool) string {
	const longest, suffix = 64, 8
	wire := unfitForWire.ReplaceAllString(name, "_")
	if distinct || wire == "" || len(wire) > longest {
		return wire[:min(len(wire), longest-suffix-1)] + "_" + chat.Digest(name)[:suffix]
	}
	return wire
}

// WireName is what models call a tool, even one that no longer exists.
func (c *Catalog) WireName(name string) string {
	if known := c.current().byName[name]; known != nil {
		return known.Offer.Name
	}
	return wireName(name, false)
}

// Find returns the tool with the configured name, or nil.
func (c *Catalog) Find(name string) *Known { return c.current().byName[name] }

// Permitted lists, by name, the tools that p may call without a model.
func (c *Catalog) Permitted(p *chat.Principal, agents *chat.Agents) []*Known {
	var permitted []*Known
	usable := agents.Usable(p)
	for _, known := range c.current().sorted {
		if p.Can(known.Permission) && anyLists(usable, known.Name) {
			permitted = append(permitted, known)
		}
	}
	return permitted
}

// anyLists holds a direct call to the tools that an agent could call for the same user.
// Tools have no tenant of their own: it is the agents that keep one tenant from another's.
func anyLists(agents []*chat.Agent, tool string) bool {
	return slices.ContainsFunc(agents, func(agent *chat.Agent) bool { return chat.MatchTool(agent.Tools, tool) })
}
