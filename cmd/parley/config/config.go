// Package config reads and checks parley.yaml.
package config

import (
	"maps"
	"net"
	"net/url"
	"reflect"
	"slices"

	"github.com/parley/parley/actors/chat"
)

const minSecretBytes = 32

// Config is the file, with defaults filled in.
type Config struct {
	Listen       string                 `yaml:"listen"`
	Database     string                 `yaml:"database"`
	CORSOrigins  []string               `yaml:"cors_origins"`
	Auth         Auth                   `yaml:"auth"`
	Models       map[string]*Model      `yaml:"models"`
	Tools        map[string]*Tool       `yaml:"tools"`
	MCPServers   map[string]*MCPServer  `yaml:"mcp_servers"`
	Agents       map[string]*Agent      `yaml:"agents"`
	DefaultAgent string                 `yaml:"default_agent"`
	Roles        map[string]chat.Grants `yaml:"roles"`
	Users        map[string]*User       `yaml:"users"`
	Budgets      Budgets                `yaml:"budgets"`
	Webhooks     []Webhook              `yaml:"webhooks"`
	Retention    Retention              `yaml:"retention"`
	Channels     map[string]*Channel    `yaml:"channels"`
	Cluster      *Cluster               `yaml:"cluster"`
	Limits       chat.Limits            `yaml:"limits"`

	// Dir is the file's folder, which relative paths start from.
	Dir string `yaml:"-"`
}

// Auth says whose tokens are accepted.
type Auth struct {
	Secret string `yaml:"secret"`
	OIDC   *OIDC  `yaml:"oidc"`
}

// OIDC names an OpenID provider.
type OIDC struct {
	Issuer   string `yaml:"issuer"`
	Audience string `yaml:"audience"`
	// ClientID is the console's public client at the provider, if it is not the audience.
	ClientID string `yaml:"client_id"`
}

func (c *Config) check(root place) {
	if _, _, err := net.SplitHostPort(c.Listen); err != nil {
		root.in("listen").fail("must be host:port, such as 127.0.0.1:8080")
	}
	root.in("database").require(c.Database)
	for i, origin := range c.CORSOrigins {
		if u, err := url.Parse(origin); origin != "*" && (err != nil || u.Host == "" || u.Path != "") {
			root.in("cors_origins").item(i).fail("must be a scheme and host with no path, such as https://app.example.com")
		}
	}
	c.checkIdentity(root)
	c.checkModels(root.in("models"))
	each(root.in("tools"), c.Tools, (*Tool).check)
	each(root.in("mcp_servers"), c.MCPServers, (*MCPServer).check)
	c.checkAgents(root)
	c.checkBudgets(root.in("budgets"))
	c.checkWebhooks(root.in("webhooks"))
	c.Retention.check(root.in("retention"))
	c.checkChannels(root.in("channels"))
	c.checkCluster(root.in("cluster"))
	for field, value := range reflect.ValueOf(c.Limits).Fields() {
		if value.Int() < 2 && (value.Kind() != reflect.Int || value.Int() < 1) {
			root.in("limits").in(field.Tag.Get("yaml")).fail("must be above zero")
		}
	}
}

func (a *Auth) check(at place) {
	switch {
	case a.Secret == "" && a.OIDC == nil:
		at.fail("needs a secret, or oidc; `parley init` writes a config with a fresh secret")
	case a.Secret != "":
		at.in("secret").secret(a.Secret)
	}
	if a.OIDC != nil {
		at.in("oidc").in("issuer").url(a.OIDC.Issuer)
		at.in("oidc").in("audience").require(a.OIDC.Audience)
	}
}

// each checks a section's entries in order of name. An entry with nothing under it is an empty one.
func each[T any](section place, entries map[string]*T, check func(*T, place)) {
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if entries[name] == nil {
			entries[name] = new(T)
		}
		if !chat.ValidName(name) {
			section.in(name).fail("is too long for a name, or holds a control character")
		}
		check(entries[name], section.in(name))
	}
}
