package feishu

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/parley/parley/edges/im/connector"
)

func TestContentIsRead(t *testing.T) {
	for _, c := range []struct{ kind, content, want string }{
		{"text", `{"text":"@_user_1 ask @_user_10 about @_user_2"}`, " ask @李雷 about @_user_2"},
		{"post", `{"title":"T","content":[[{"tag":"at","user_id":"@_user_1"},{"tag":"text","text":"a"},{"tag":"img"}],[{"tag":"code_block","text":"b"}]]}`, "T\na\nb"},
		{"interactive", `{"title":"Alert","elements":[[{"tag":"text","text":"disk"}]]}`, "Alert\ndisk"},
		{"image", `{"image_key":"k"}`, ""},
	} {
		event := fmt.Sprintf(`{"message":{"message_type":%q,"content":%s,"mentions":[`+
			`{"key":"@_user_1","id":{"open_id":"ou_bot"}},{"key":"@_user_10","name":"李雷","id":{"open_id":"ou_2"}}]}}`, c.kind, strconv.Quote(c.content))
		if got := messageOf(gjson.Parse(event), "ou_bot"); got.Text != c.want || !got.Mentioned {
			t.Errorf("%s: got %+v, want %q", c.kind, got, c.want)
		}
	}
}

func TestMarkup(t *testing.T) {
	got := markdown(connector.Markdown("**a** 2\\*3 <b> [c](https://x.example)\n- ```go\n  d<at e\n  ```"))
	if want := "**a** 2&#42;3 &#60;b> [c](https://x.example)\n\n• \n```go\nd<\u2060at e\n```"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// Text under another key decrypts to noise, in which the SDK looks for braces.
func TestNoiseIsNoEvent(t *testing.T) {
	bot, random, noise := New(Options{EncryptKey: "key"}), rand.NewChaCha8([32]byte{}), make([]byte, 256)
	for range 200 {
		_, _ = random.Read(noise)
		if event, ok := bot.decrypt(base64.StdEncoding.EncodeToString(noise)); ok && len(event.Map()) > 0 {
			t.Fatalf("noise was read as %s", event.Raw)
		}
	}
}
