package console

import (
	"net/http"
	"time"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/console/markdown"
)

const (
	renderers  = 2
	maxTexts   = 200
	renderTime = time.Second
)

// markdown renders a batch of texts. One that is too long or too intricate comes back as null.
func (e edge) markdown(r *http.Request) (any, error) {
	var body struct {
		Texts []string `json:"texts"`
	}
	if err := e.Decode(r, &body); err != nil {
		return nil, err
	}
	if len(body.Texts) > maxTexts {
		return nil, chat.ErrInvalid.Withf("texts holds at most %d texts", maxTexts)
	}
	select {
	case e.rendering <- struct{}{}:
		defer func() { <-e.rendering }()
	case <-time.After(2 * renderTime):
		return nil, chat.ErrLimit.Withf("too much Markdown is being rendered; try again")
	}
	deadline, rendered := time.Now().Add(renderTime), make([]*string, len(body.Texts))
	for i, text := range body.Texts {
		if html, ok := markdown.Render(text, deadline); ok {
			rendered[i] = &html
		}
	}
	return map[string]any{"html": rendered}, nil
}
