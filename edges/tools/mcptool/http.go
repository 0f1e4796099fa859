package mcptool

import (
	"errors"
	"net/http"
	"strings"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/tools/httptool"
)

// carrier sends the SDK's HTTP requests as an HTTP tool's are sent, so net/http resends no changing call.
type carrier struct{ *Server }

func (c carrier) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	httptool.SetHeaders(request, c.spec.Headers)
	d := deliveryOf(request.Context())
	if request.Method != http.MethodPost {
		d = &delivery{repeatable: true} // it resumes a stream, and says nothing of whether the call ran
	}
	d.status.Store(0)
	earlier := d.sent.Swap(true)
	response, err := c.http.Send(request, d.repeatable)
	if err != nil {
		d.sent.Store(earlier || !errors.Is(err, chat.ErrNotSent))
		return nil, err
	}
	d.status.Store(int64(response.StatusCode))
	// The SDK bounds each event of a stream, but reads any other body whole.
	if response.StatusCode != http.StatusOK || !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		response.Body = http.MaxBytesReader(nil, response.Body, int64(c.spec.MessageBytes))
	}
	return response, nil
}
