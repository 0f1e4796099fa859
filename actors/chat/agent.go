package chat

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
)

// What a message does to a conversation that is running a turn.
const (
	OnBusyQueue     = "queue"
	OnBusyReject    = "reject"
	OnBusyInterrupt = "interrupt"
)

// Agent is an entry under `agents`.
type Agent struct {
	Code            string
	Name            string
	Model           *Model
	Instructions    string
	Digest          string // of Instructions
	Tools           []string
	Permission      string
	Tenants         []string
	HistoryMessages int
	OnBusy          string
}

// Serves reports whether the agent exists for the tenant.
func (a *Agent) Serves(tenant string) bool {
	return len(a.Tenants) == 0 || slices.Contains(a.Tenants, tenant)
}

// Digest names a text by its content.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// Agents is every configured agent.
type Agents struct {
	ByCode  map[string]*Agent
	Default string
}

// For returns the agent that p asks for, or the default one if code is empty.
func (a *Agents) For(p *Principal, code string) (*Agent, error) {
	if code == "" {
		code = a.Default
	}
	agent := a.ByCode[code]
	if agent == nil || !agent.Serves(p.Tenant) {
		return nil, ErrUnknownAgent.Withf("there is no agent %.100q", code)
	}
	if agent.Permission != "" {
		if err := p.Require(agent.Permission); err != nil {
			return nil, err
		}
	}
	return agent, nil
}

// Usable lists the agents that p may talk to, by code.
func (a *Agents) Usable(p *Principal) []*Agent {
	var usable []*Agent
	for code := range a.ByCode {
		if agent, err := a.For(p, code); err == nil {
			usable = append(usable, agent)
		}
	}
	slices.SortFunc(usable, func(x, y *Agent) int { return strings.Compare(x.Code, y.Code) })
	return usable
}

// MatchTool reports whether name is one of patterns, in which a final "*" stands for any rest.
func MatchTool(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		prefix, open := strings.CutSuffix(pattern, "*")
		return pattern == name || open && strings.HasPrefix(name, prefix)
	})
}
