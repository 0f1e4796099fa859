package im_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/goccy/go-yaml"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/im"
	. "github.com/parley/parley/testkit"
)

var agents = &chat.Agents{Default: "analyst", ByCode: map[string]*chat.Agent{
	"analyst": {Code: "analyst", Name: "Analyst"},
	"ops":     {Code: "ops", Name: "Ops Bot"},
	"ops-eu":  {Code: "ops-eu", Name: "Änne"},
	"helper":  {Code: "helper", Name: "小助手"},
	"zh":      {Code: "zh", Name: "AI助手"},
	"theirs":  {Code: "theirs", Tenants: []string{"other"}},
}}

func group() *chat.Conversation {
	return &chat.Conversation{Key: chat.Key{Tenant: "default"}, Type: chat.TypeGroup}
}

func TestMentionsAreFoundAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string][2]string{
		"@AI hello":                  {"analyst", "hello"},
		"@ai, hello":                 {"analyst", "hello"},
		"hey @Ai what now?":          {"analyst", "hey what now?"},
		"thanks @AI.":                {"analyst", "thanks ."},
		"@AI\r\none\n  two":          {"analyst", "one\n  two"},
		"＠AI　你好":                     {"analyst", "你好"},
		"＠ＡＩ，你好":                     {"analyst", "你好"},
		"请问@AI订单123的状态":              {"analyst", "请问订单123的状态"},
		"(@AI) hi":                   {"analyst", "() hi"},
		"❤️@AI hi":                   {"analyst", "❤️ hi"},
		"@AI@AI hi":                  {"analyst", "hi"},
		"@AI":                        {"analyst", ""},
		"@OPS restart":               {"ops", "restart"},
		"@ops\u00a0bot restart":      {"ops", "restart"},
		"@ops bottle":                {"ops", "bottle"},
		"@ops-eu hi":                 {"ops-eu", "hi"},
		"@äNNE hi":                   {"ops-eu", "hi"},
		"@小助手帮我查":                    {"helper", "帮我查"},
		"@小助手hello":                  {"helper", "hello"},
		"@AI助手你好":                    {"zh", "你好"},
		"@ops ask @analyst and @bob": {"ops", "ask @analyst and @bob"},
		"mail bob@ai.com, @AI":       {"analyst", "mail bob@ai.com,"},
	} {
		r := im.Adapt(agents, group(), im.Message{Text: text})
		Equal(t, text, [2]string{r.Agent, r.Prompt}, want)
		Equal(t, text+": source and text", [2]string{r.Source, r.Text}, [2]string{"im_group", text})
	}
	for _, text := range []string{
		"AI hello", "bob@ai.com", "bob@ai", "josé@ai", "张三@ai.com", "@ai.example.com", "@AIden", "@AI2", "@ai_team", "@AI-lab", "@aié",
		"@analysts", "@ops-us", "@ AI", "https://example.com/@ai", "@theirs", "@", "＠",
	} {
		Equal(t, text+" starts no turn", im.Adapt(agents, group(), im.Message{Text: text}).NoTurn, true)
	}
}

func TestAIIsTheGroupsFirstAgent(t *testing.T) {
	in := group()
	in.Agents = []string{"ops", "analyst"}
	Equal(t, "typed", im.Adapt(agents, in, im.Message{Text: "@AI hi"}).Agent, "ops")
	Equal(t, "listed", im.Adapt(agents, in, im.Message{Text: "hi", Mentions: []string{"bob", "AI"}}).Agent, "ops")
	Equal(t, "listed by code", im.Adapt(agents, in, im.Message{Text: "hi", Mentions: []string{"helper"}}).Agent, "helper")
	Equal(t, "people alone", im.Adapt(agents, in, im.Message{Text: "hi", Mentions: []string{"aiden", ""}}).NoTurn, true)
}

func TestTheFirstRuleThatMatchesAnswers(t *testing.T) {
	var written []im.Rule
	if err := yaml.UnmarshalWithOptions([]byte(`
- {when: {category: alert, from: B1}, agentCode: a, cooldown: 5m, tools: [customer.query], runAs: ada}
- {when: {keyword: Refund}, agentCode: b, cooldown: 90}
- {when: {regex: 'ORD-\d+'}, agentCode: c}
- {when: {always: true, from: [carl, B2]}, agentCode: d}
`), &written, yaml.DisallowUnknownField()); err != nil {
		t.Fatal(err)
	}
	in := group()
	for _, rule := range written {
		compiled, err := rule.Compile(chat.Principal{ID: "ada", Grants: chat.Grants{"*"}})
		if err != nil {
			t.Fatal(err)
		}
		in.Rules = append(in.Rules, compiled)
	}
	Equal(t, "cooldowns", []time.Duration{in.Rules[0].Cooldown, in.Rules[1].Cooldown}, []time.Duration{5 * time.Minute, 90 * time.Second})
	shown, _ := json.Marshal(im.RuleOf(in.Rules[0]))
	Equal(t, "shown", string(shown), `{"when":{"category":"alert","from":["B1"]},"agentCode":"a","tools":["customer.query"],"cooldown":"5m0s","runAs":"ada"}`)

	for _, c := range []struct {
		im.Message
		agent string
	}{
		{im.Message{Text: "ＲＥＦＵＮＤ ORD-1"}, "b"},
		{im.Message{Text: "see ORD-1"}, "c"},
		{im.Message{Text: "hi", SenderID: "carl"}, "d"},
		{im.Message{Text: "hi", SenderID: "bob"}, ""},
		{im.Message{Text: "down", Category: "alert", SenderID: "bob"}, ""},
		{im.Message{Text: "down", Category: "Alert", PlatformID: "B1", Bot: true}, "a"},
		{im.Message{Text: "@AI refund", PlatformID: "B1", Bot: true}, ""},
		{im.Message{Text: "@AI refund", PlatformID: "B2", Bot: true}, "d"},
		{im.Message{Text: "@AI refund"}, "analyst"},
	} {
		r := im.Adapt(agents, in, c.Message)
		Equal(t, c.Text+": agent", r.Agent, c.agent)
		Equal(t, c.Text+": no turn", r.NoTurn, c.agent == "")
		Equal(t, c.Text+": by a rule", r.Rule != nil && r.Source == "im_rule", len(c.agent) == 1)
	}
	Equal(t, "a bot's DM", im.Adapt(agents, &chat.Conversation{Type: chat.TypeBot}, im.Message{Text: "hi", Bot: true}).NoTurn, true)
}

func FuzzMentions(f *testing.F) {
	for _, seed := range []string{"@AI hi", "请问＠ＡＩ订单", "a@ai.com", "@ops bot @ops", "@\xff", "@AI@AI,", "@İ"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		r := im.Adapt(agents, group(), im.Message{Text: text})
		Equal(t, "the stored text", r.Text, text)
		if !r.NoTurn {
			Equal(t, "a turn has an at sign", strings.ContainsAny(text, "@＠"), true)
			Equal(t, "the prompt is shorter", len(r.Prompt) < len(text), true)
			Equal(t, "the prompt is whole characters", utf8.ValidString(r.Prompt) || !utf8.ValidString(text), true)
		}
		Equal(t, "a mention before any text", im.Adapt(agents, group(), im.Message{Text: "@AI " + text}).Agent, "analyst")
	})
}
