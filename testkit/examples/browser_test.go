package examples_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	. "github.com/parley/parley/testkit"
)

// site serves a folder from an origin of its own, and returns a world that allows that origin.
func site(t *testing.T, folder string) (origin string, w *World) {
	server := httptest.NewServer(http.FileServer(http.Dir(folder)))
	t.Cleanup(server.Close)
	return server.URL, NewWorld(t, "cors_origins: ["+server.URL+"]")
}

type page struct {
	t   *testing.T
	ctx context.Context
}

func visit(t *testing.T, address string) page {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.NoSandbox, chromedp.ExecPath(Need(t, "chromium", "chromium-browser", "google-chrome")))
	ctx, stop := context.WithTimeout(context.Background(), 4*Patience)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	p := page{t, ctx}
	p.do(chromedp.Navigate(address))
	return p
}

func (p page) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	if err := chromedp.Do(p.ctx, steps...); err != nil {
		p.t.Fatal(err)
	}
}

func (p page) say(text string) {
	p.t.Helper()
	p.shows("Send")
	p.do(chromedp.SendKeys("input", text+"\r"))
}

func (p page) click(label string) {
	p.t.Helper()
	p.shows(label)
	p.do(chromedp.Click(fmt.Sprintf("//button[.=%q]", label)))
}

// shows waits for a text, and returns all that the page says.
func (p page) shows(text string) (all string) {
	p.t.Helper()
	Eventually(p.t, "the page shows "+text, func() bool {
		all, _ = chromedp.Run(p.ctx, chromedp.Evaluate[string]("document.body.innerText"))
		return strings.Contains(all, text)
	})
	return all
}

func TestBrowserSocketOutlastsARestart(t *testing.T) {
	t.Parallel()
	origin, w := site(t, examples)
	s, proxy := w.Start(), newFront(t, func(*front) {})
	proxy.use(s)
	p := visit(t, origin+"/socket.html#url="+proxy.URL+"&token="+s.As("ada").Token)
	w.Model.Hold("half 🙂")
	p.say("<b>hello</b>")
	p.shows("half 🙂")

	s.Stop()
	p.say(archive) // with nothing to connect to
	proxy.use(w.Start())
	p.click("Approve")
	Equal(t, "the page", strings.Fields(p.shows(`result: {"ok":true}`)),
		strings.Fields(`> <b>hello</b> echo: <b>hello</b> > `+archive+` customer.archive: approved result: {"ok":true} Send`))
	Equal(t, "calls", len(w.Tools.Calls("archive")), 1)
}

func TestUseChatOutlastsReloads(t *testing.T) {
	t.Parallel()
	esbuild, folder := NeedPackage(t, ".bin/esbuild"), t.TempDir()
	origin, w := site(t, folder)
	s := w.Start()
	bundle := exec.CommandContext(t.Context(), esbuild, "--bundle", "--loader=jsx", "--jsx=automatic", "--outfile="+filepath.Join(folder, "app.js"))
	bundle.Dir, bundle.Stdin = examples, strings.NewReader(fmt.Sprintf(`
		import { createRoot } from "react-dom/client";
		import { Chat } from "./chat.jsx";
		createRoot(document.querySelector("div")).render(<Chat url=%q token=%q chatId="one" />);`, s.URL, s.As("ada").Token))
	if output, err := bundle.CombinedOutput(); err != nil {
		t.Fatalf("esbuild: %v\n%s", err, output)
	}
	if err := os.WriteFile(filepath.Join(folder, "index.html"), []byte(`<!doctype html><div></div><script src="app.js"></script>`), 0o600); err != nil {
		t.Fatal(err)
	}

	p := visit(t, origin)
	p.say(archive)
	p.shows("Approve")
	p.do(chromedp.Reload())
	more := w.Model.Hold("Archived")
	p.click("Approve")
	p.shows("Archived")
	p.do(chromedp.Reload())
	p.shows("Archived")
	more <- " one."
	close(more)
	Equal(t, "the page", strings.Fields(p.shows("Archived one.")), strings.Fields("customer.archive: output-available Archived one. Send"))
	Equal(t, "calls", len(w.Tools.Calls("archive")), 1)
}
