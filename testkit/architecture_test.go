package testkit_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/parley/parley/"

// sources parses every Go file that is not a test, by its path from the root.
func sources(t *testing.T) map[string]*ast.File {
	files := map[string]*ast.File{}
	err := filepath.WalkDir("..", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && (entry.Name() == "node_modules" || entry.Name() == ".git"):
			return filepath.SkipDir
		case strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go"):
			files[filepath.ToSlash(name)[len("../"):]], err = parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		}
		return err
	})
	if err != nil || len(files) < 50 {
		t.Fatalf("read %d files: %v", len(files), err)
	}
	return files
}

func under(name string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return name == folder || strings.HasPrefix(name, folder+"/") })
}

func TestImportsPointInward(t *testing.T) {
	allowed := map[string][]string{
		"actors":      {"actors"},
		"persistence": {"actors/beat", "actors/chat", "actors/directory"},
		"telemetry":   {"actors/chat"},
		"edges":       {"actors", "edges", "telemetry"},
		"cmd":         {"actors", "cmd", "edges", "persistence", "telemetry"},
		"testkit":     {"actors", "cmd", "edges", "persistence", "telemetry", "testkit"},
	}
	for name, file := range sources(t) {
		top, _, _ := strings.Cut(name, "/")
		if allowed[top] == nil {
			t.Errorf("%s is outside the six folders", name)
		}
		for _, spec := range file.Imports {
			imported := strings.Trim(spec.Path.Value, `"`)
			ours, isOurs := strings.CutPrefix(imported, module)
			switch {
			case isOurs && (!under(ours, allowed[top]...) || path.Dir(name) == "actors/chat"),
				top == "edges" && under(ours, "actors/conversation", "actors/shard", "actors/agent"),
				!under(name, "persistence", "testkit") && under(imported, "database/sql", "github.com/uptrace", "github.com/jackc", "modernc.org"),
				!under(name, "actors", "cmd", "testkit") && under(imported, "github.com/asynkron"):
				t.Errorf("%s may not import %s", name, imported)
			}
		}
	}
}

// Each of these names gives the power to write a conversation, ask a model or call a tool without going through Turns.
func TestTurnsIsTheOnlyWayIn(t *testing.T) {
	only := map[string][]string{
		"chat.Store":   {"actors", "persistence"},
		"chat.Change":  {"actors/conversation", "actors/command", "persistence"},
		"chat.Request": {"actors"},
		"chat.Router":  {"actors", "cmd/parley/app"},
		"chat.Post":    {"actors/run.go", "actors/conversation", "actors/cluster"},
		"chat.Decide":  {"actors/resume.go", "actors/conversation", "actors/cluster"},
		".Invoke":      {"actors/command/dispatch.go"},
	}
	seen := map[string]bool{}
	for name, file := range sources(t) {
		ast.Inspect(file, func(node ast.Node) bool {
			if selector, ok := node.(*ast.SelectorExpr); ok {
				used := "." + selector.Sel.Name
				if from, ok := selector.X.(*ast.Ident); ok && from.Name == "chat" {
					used = "chat" + used
				}
				if seen[used] = true; only[used] != nil && !under(name, only[used]...) && !under(name, "testkit") {
					t.Errorf("%s uses %s", name, used)
				}
			}
			return true
		})
	}
	for used := range only {
		if !seen[used] {
			t.Errorf("nothing uses %s any more, so this test must follow its new name", used)
		}
	}
}
