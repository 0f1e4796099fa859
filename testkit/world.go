// Package testkit runs a real Parley for a test, with a scripted model and tools, and real clients.
package testkit

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/parley/parley/testkit/fakemodel"
	"github.com/parley/parley/testkit/faketools"
	"github.com/parley/parley/testkit/postgres"
)

// Secret signs the tests' tokens.
const Secret = "a-secret-for-tests-only-0123456789abcdef"

// baseConfig has a read, a gated tool, one that needs a second person and one that changes things unasked.
const baseConfig = `
auth: {secret: ` + Secret + `}
models:
  main: {provider: openai, base_url: $MODEL, api_key: test-key, model: fake, price: {input: 2, output: 10}}
tools:
  customer.query:
    {description: Find customers., url: $TOOLS/query, permission: crm.customer.read, risk: read}
  customer.archive:
    description: Archive customers.
    url: $TOOLS/archive
    permission: crm.customer.archive
    input_schema: {type: object, properties: {ids: {type: array, items: {type: integer}}}, required: [ids]}
  order.refund:
    {description: Refund an order., url: $TOOLS/refund, permission: crm.order.refund, approvers: crm.order.approve}
  note.add:
    {description: Add a note., url: $TOOLS/note, permission: crm.note.add, risk: write, approval: never}
agents:
  analyst: {name: Analyst, model: main, instructions: You answer questions about orders., tools: ["*"]}
default_agent: analyst
roles:
  sales: [crm.customer.read, crm.customer.archive, crm.order.refund, crm.note.add]
users:
  ada: {name: Ada, roles: [sales]}
limits: {shutdown_grace: 50ms}
`

// World is everything around a server, and outlives it.
type World struct {
	Model    *fakemodel.Server
	Tools    *faketools.Server
	Database string
	Dir      string

	t      testing.TB
	config map[string]any
}

// Main is the TestMain of a package that uses Postgres or Binary.
func Main(m *testing.M) {
	code := m.Run()
	postgres.CloseShared()
	removeBinary()
	os.Exit(code)
}

// NewWorld returns a world on SQLite, with the base config and the overlays.
func NewWorld(t testing.TB, overlays ...string) *World {
	t.Helper()
	w := &World{t: t, Model: fakemodel.New(t), Tools: faketools.New(t), Dir: t.TempDir(), config: map[string]any{}}
	w.Database = filepath.Join(w.Dir, "parley.db")
	w.Configure(append([]string{baseConfig}, overlays...)...)
	return w
}

// OnBothDatabases runs a test on SQLite and on Postgres, in parallel.
func OnBothDatabases(t *testing.T, test func(*testing.T, *World)) {
	t.Helper()
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		test(t, NewWorld(t))
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		database := postgres.Database(t)
		w := NewWorld(t)
		w.Database = database
		test(t, w)
	})
}

// Configure merges YAML into the config of servers that start later. $MODEL and $TOOLS stand for those servers' URLs.
func (w *World) Configure(overlays ...string) *World {
	w.t.Helper()
	for _, overlay := range overlays {
		var parsed map[string]any
		if err := yaml.Unmarshal([]byte(strings.NewReplacer("$MODEL", w.Model.URL, "$TOOLS", w.Tools.URL).Replace(overlay)), &parsed); err != nil {
			w.t.Fatal(err)
		}
		merge(w.config, parsed)
	}
	return w
}

func merge(into, from map[string]any) {
	for key, value := range from {
		old, wasMap := into[key].(map[string]any)
		if more, isMap := value.(map[string]any); wasMap && isMap {
			merge(old, more)
		} else {
			into[key] = value
		}
	}
}

// WriteConfig writes the config to a new file and returns its path.
func (w *World) WriteConfig() string {
	w.t.Helper()
	w.config["database"] = w.Database
	file, err := os.CreateTemp(w.Dir, "parley-*.yaml")
	if err == nil {
		err = yaml.NewEncoder(file).Encode(w.config)
	}
	if err != nil || file.Close() != nil {
		w.t.Fatal("write the config: ", err)
	}
	return file.Name()
}
