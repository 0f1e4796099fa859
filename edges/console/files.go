package console

import (
	"bytes"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/api"
)

// policy lets the page load nothing but its own files, and lets only its Markdown module write HTML.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; base-uri 'none'; form-action 'none'; " +
	"frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types markdown; connect-src 'self'"

const page = "index.html"

//go:embed web
var web embed.FS

// The system's own table of types is not used: some name .js wrongly, and browsers then refuse the modules.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml",
}

type file struct {
	content []byte
	etag    string
}

var files = sync.OnceValue(func() map[string]file {
	all := map[string]file{}
	add := func(name string, content []byte) { all[name] = file{content, `"` + chat.Digest(string(content)) + `"`} }
	var links []byte
	_ = fs.WalkDir(web, "web", func(name string, _ fs.DirEntry, _ error) error {
		if content, err := web.ReadFile(name); err == nil { // it fails only for a folder
			name = strings.TrimPrefix(name, "web/")
			add(name, content)
			switch path.Ext(name) {
			case ".css":
				links = fmt.Appendf(links, "<link rel=\"stylesheet\" href=\"%s%s\">\n", base, name)
			case ".js": // fetched side by side, not one level of imports after another
				links = fmt.Appendf(links, "<link rel=\"modulepreload\" href=\"%s%s\">\n", base, name)
			}
		}
		return nil
	})
	add(page, bytes.Replace(all[page].content, []byte("<!-- links -->"), links, 1))
	return all
})

// file serves a file, or the page for the URL of any view.
func (e edge) file(w http.ResponseWriter, r *http.Request) error {
	name, allowed := api.Path(r, "*"), policy
	if name == callback {
		allowed += e.signIn.tokenSource(r.Context())
	}
	if path.Ext(name) == "" {
		name = page
	}
	found, ok := files()[name]
	if !ok {
		return chat.ErrNotFound.Withf("there is no such file")
	}
	header := w.Header()
	header.Set("Content-Type", contentTypes[path.Ext(name)])
	header.Set("Content-Security-Policy", allowed)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", "no-cache")
	header.Set("ETag", found.etag)
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(found.content))
	return nil
}
