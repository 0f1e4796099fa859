package console_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	. "github.com/parley/parley/testkit"
)

func TestMain(m *testing.M) { Main(m) }

func TestInChromium(t *testing.T) {
	b := startBrowser(t)
	t.Run("a group, a mention and a second person's approval", b.group)
	t.Run("a reload and a restart in mid-answer", b.midAnswer)
	t.Run("writing, stopping and retrying", b.writing)
	t.Run("exact input, edits and denials", b.gates)
	t.Run("runs", b.runs)
	t.Run("hostile text", b.hostileText)
	t.Run("a pasted token", b.pastedToken)
	t.Run("single sign-on", b.singleSignOn)
	t.Run("a phone, in Chinese", b.phone)
	t.Run("long histories", b.longHistories)
}

type browser struct{ ctx context.Context }

func startBrowser(t *testing.T) browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(Need(t, "chromium", "chromium-browser", "google-chrome")),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("accept-lang", "en-US"), chromedp.WSURLReadTimeout(2*Patience))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, _ = chromedp.NewContext(ctx)
	t.Cleanup(func() {
		_ = chromedp.Cancel(ctx) // stop kills what this leaves
		stop()
	})
	if err := chromedp.Do(ctx); err != nil {
		t.Fatal(err)
	}
	return browser{ctx}
}

// A tab is one person at the console. It fails the test on an uncaught error or a breach of the page's policy.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func (b browser) open(t *testing.T, url string) tab {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(b.ctx, chromedp.WithNewBrowserContext())
	p, messages := tab{t, ctx}, chromedp.Console(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			if message.Type == "error" && message.Source != "network" || message.IsException() {
				t.Errorf("%s:%d: %s", message.URL, message.Line+1, message.Text)
			}
		}
	})
	t.Cleanup(func() {
		closeTab()
		watching.Wait()
	})
	p.must(chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true}))
	p.do(chromedp.EmulateViewport(1280, 800), chromedp.Navigate(url))
	return p
}

// as opens a view by a sign-in link.
func (b browser) as(t *testing.T, user *Client, view string) tab {
	t.Helper()
	return b.open(t, user.URL+"/console/"+view+"#token="+user.Token)
}

func (p tab) must(_ any, err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, Patience)
	defer cancel()
	p.must(nil, chromedp.Do(ctx, steps...))
}

// until returns the script's value once it is truthy. Each %s in the script takes an argument as JSON.
func (p tab) until(script string, arguments ...any) any {
	p.t.Helper()
	for i, argument := range arguments {
		arguments[i], _ = json.Marshal(argument)
	}
	script = fmt.Sprintf(script, arguments...)
	for deadline := time.Now().Add(Patience); ; <-time.After(10 * time.Millisecond) {
		// It fails while the page reloads.
		value, err := chromedp.Run(p.ctx, chromedp.Evaluate[any]("("+script+") || false"))
		if err == nil && value != false {
			return value
		}
		if time.Now().After(deadline) {
			shown, _ := chromedp.Run(p.ctx, chromedp.Evaluate[string]("document.body.innerText"))
			p.t.Fatalf("timed out waiting for %s (%v). The page says:\n%.3000s", script, err, shown)
		}
	}
}

const findLast = `[...document.querySelectorAll(%s)].findLast((e) => e.checkVisibility({visibilityProperty: true}) && (e.ariaLabel + e.textContent).includes(%s))`

// sees waits for a visible element with the text, and returns all of its text.
func (p tab) sees(selector, text string) string {
	p.t.Helper()
	return p.until(`[`+findLast+`?.textContent].find((text) => text !== undefined)?.concat(' ')`, selector, text).(string)
}

func (p tab) counts(selector string, want int) {
	p.t.Helper()
	p.until(`document.querySelectorAll(%s).length === %s`, selector, want)
}

// reads waits until the elements' texts are exactly these.
func (p tab) reads(selector string, want ...string) {
	p.t.Helper()
	p.until(`JSON.stringify([...document.querySelectorAll(%s)].map((e) => e.textContent.trim())) === JSON.stringify(%s)`, selector, want)
}

// click waits until the element is still and uncovered, and clicks it with the mouse.
func (p tab) click(selector, text string) {
	p.t.Helper()
	at := p.until(`((e) => {
		e?.scrollIntoView({block: 'nearest'});
		const box = e?.getBoundingClientRect(), at = box && [box.x + box.width / 2, box.y + box.height / 2];
		const still = String(at) === String(window.lastAt);
		window.lastAt = at;
		return at && still && e.contains(document.elementFromPoint(...at)) && at;
	})(`+findLast+`)`, selector, text).([]any)
	p.do(chromedp.MouseClickXY(at[0].(float64), at[1].(float64)))
}

func (p tab) press(keys string) {
	p.t.Helper()
	p.do(chromedp.KeyEvent(keys))
}

// enter is one key event, as from a keyboard: press sends the character apart, where the page cannot prevent it.
func (p tab) enter() {
	p.t.Helper()
	p.must(chromedp.Call(p.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: "Enter", Text: "\r", WindowsVirtualKeyCode: 13}))
}

// fill replaces what a field holds, as pasting does.
func (p tab) fill(selector, text string) {
	p.t.Helper()
	p.until(`((e) => e && (e.focus(), e.select(), document.activeElement === e))(`+findLast+`)`, selector, "")
	p.must(chromedp.Call(p.ctx, input.InsertText, input.InsertTextParams{Text: text}))
}

func (p tab) choose(name, value string) {
	p.t.Helper()
	p.until(`((e) => e && (e.value = %s, e.dispatchEvent(new Event('change', {bubbles: true}))))(document.querySelector(%s))`, value, "select[name="+name+"]")
}

const composer = ".composer textarea"

func (p tab) say(text string) {
	p.t.Helper()
	p.fill(composer, text)
	p.enter()
}

// reload waits for the new page.
func (p tab) reload() {
	p.t.Helper()
	p.do(chromedp.Reload())
}

// view is the address after /console/.
func (p tab) view() string {
	p.t.Helper()
	_, view, _ := strings.Cut(p.until("location.href").(string), "/console/")
	return view
}
