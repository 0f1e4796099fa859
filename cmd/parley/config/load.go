package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/parley/parley/actors/chat"
)

// Load reads a config file. An error lists every fault with its line, and quotes no value that may be a secret.
func Load(path string) (*Config, error) { return load(path, false) }

// LoadAuth reads only what signing a token needs, so the models' and tools' variables need not be set.
func LoadAuth(path string) (*Config, error) { return load(path, true) }

func load(path string, authOnly bool) (*Config, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s does not exist; `parley init` writes a starter config", path)
	}
	if err != nil {
		return nil, err
	}
	return parse(path, text, authOnly)
}

// Parse is Load for text that is already read.
func Parse(path string, text []byte) (*Config, error) { return parse(path, text, false) }

func parse(path string, text []byte, authOnly bool) (*Config, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), text)
	if err != nil {
		return nil, fmt.Errorf("%s:%d: the text is not UTF-8; save the file in that encoding", path, 1+bytes.Count(text, []byte("\n")))
	}
	f := &file{path: path}
	parsed, err := parser.ParseBytes(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), 0)
	if err != nil {
		return nil, f.explain(err)
	}
	if len(parsed.Docs) != 1 || parsed.Docs[0].Body == nil {
		return nil, fmt.Errorf("%s must hold one YAML document, with auth, models and agents", path)
	}
	body := parsed.Docs[0].Body
	check := (*Config).check
	if sections, ok := body.(*ast.MappingNode); ok && authOnly {
		check = (*Config).checkIdentity
		sections.Values = slices.DeleteFunc(sections.Values, func(section *ast.MappingValueNode) bool {
			return !slices.Contains([]string{"listen", "auth", "roles", "users"}, section.Key.GetToken().Value)
		})
	}
	if ast.Walk(f, body); f.faults != nil {
		return nil, errors.Join(f.faults...)
	}
	root := place{file: f, node: body, line: 1}
	if root.fit(reflect.TypeFor[Config]()); f.faults != nil {
		return nil, errors.Join(f.faults...)
	}
	c := &Config{Listen: "127.0.0.1:8080", Database: "parley.db", Limits: chat.DefaultLimits(), Dir: filepath.Dir(path)}
	if err := yaml.NodeToValue(body, c, yaml.DisallowUnknownField()); err != nil {
		return nil, f.explain(err)
	}
	if check(c, root); f.faults != nil {
		return nil, errors.Join(f.faults...)
	}
	if !strings.Contains(c.Database, "://") && !filepath.IsAbs(c.Database) {
		c.Database = filepath.Join(c.Dir, c.Database)
	}
	return c, nil
}

type file struct {
	path   string
	faults []error
}

func (f *file) fail(line int, format string, args ...any) {
	f.faults = append(f.faults, fmt.Errorf("%s:%d: %s", f.path, line, fmt.Sprintf(format, args...)))
}

// explain drops the library's excerpt of the file, which may show a secret.
func (f *file) explain(err error) error {
	var located yaml.Error
	if errors.As(err, &located) && located.GetToken() != nil {
		message := located.GetMessage()
		switch {
		case strings.Contains(message, "alias"):
			message = "an alias has no anchor; quote a value that begins with *"
		case strings.Contains(message, "'\t'"), strings.Contains(message, "tab character"):
			message = "indent with spaces, not tabs"
		case strings.HasPrefix(message, "',' or "):
			message += "; inside {…} or […], quote a value that holds ${NAME}"
		case strings.Contains(message, "non-map value"):
			message = "expected a key, a colon and a space"
		}
		return fmt.Errorf("%s:%d: %s", f.path, located.GetToken().Position.Line, message)
	}
	return fmt.Errorf("%s: %w", f.path, err)
}

var reference = regexp.MustCompile(`\$?\$\{[A-Za-z_][A-Za-z0-9_]*(:?[-?=+][^}]*)?\}`)

// Visit replaces ${NAME} after parsing, so that a variable's value is never read as YAML. $${NAME} is left as ${NAME}.
func (f *file) Visit(node ast.Node) ast.Visitor {
	if text, ok := node.(*ast.StringNode); ok {
		text.Value = reference.ReplaceAllStringFunc(text.Value, func(match string) string {
			if strings.HasPrefix(match, "$$") {
				return match[1:]
			}
			name := match[2 : len(match)-1]
			if strings.ContainsAny(name, "-?=+") { // kept as text, ${SECRET:?must be set…} would be a secret that anyone can guess
				f.fail(text.Token.Position.Line, "only ${NAME} reads the environment, with no default or message; write $${ for the text ${")
				return ""
			}
			value, set := os.LookupEnv(name)
			if !set {
				f.fail(text.Token.Position.Line, "the environment variable %s is not set", name)
			}
			return value
		})
	}
	return f
}
