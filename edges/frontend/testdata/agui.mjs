import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import test from "node:test";
import { HttpAgent } from "@ag-ui/client";
import { cancel, decideElsewhere, headers, model, reaches, record, until, url, watch } from "./world.mjs";

console.error = () => {}; // the client logs each error that it also throws

class Thread extends HttpAgent {
  events = [];

  constructor(options) {
    super({ url: `${url}/api/agui/analyst`, headers, ...options });
  }

  go(parameters) {
    this.events = [];
    return this.runAgent(parameters, { onEvent: ({ event }) => void this.events.push(event) });
  }

  say(content, parameters) {
    this.addMessage({ id: randomUUID(), role: "user", content });
    return this.go(parameters);
  }

  resume(entry) {
    return { resume: [{ interruptId: this.pendingInterrupts[0].id, ...entry }] };
  }

  answer(payload) {
    return this.go(this.resume({ status: "resolved", payload }));
  }

  abandon() {
    return this.go(this.resume({ status: "cancelled" }));
  }

  get end() {
    return this.events.at(-1);
  }

  get parleyRun() {
    return this.events[0].metadata.runId;
  }

  // Everything but the user's own messages, a line each.
  get shown() {
    return this.messages
      .filter((message) => message.role !== "user")
      .flatMap((message) => [
        ...(message.content ? [`${message.role} ${message.content}`] : []),
        ...(message.toolCalls ?? []).map((call) => `call ${call.function.name} ${call.function.arguments}`),
      ]);
  }
}

async function atGate(order = 'call customer.archive {"ids":[1]}') {
  const thread = new Thread();
  await thread.say(order);
  assert.equal(thread.end.outcome.type, "interrupt");
  return thread;
}

const archived = ['call customer.archive {"ids":[1]}', 'tool {"ok":true}', 'assistant result: {"ok":true}'];
const denied = [
  'call customer.archive {"ids":[1]}',
  'tool {"error":"Not run: the approval is denied."}',
  "assistant The request to run customer.archive was denied, so it did not run.",
];

test("a plain turn, with reasoning and context, and a second that remembers it", async () => {
  const thread = new Thread();
  await model.next({ thinking: "hm", text: ["Grüß ", "dich\n\ndata: 你好"] });
  await thread.say("hello", { runId: "mine", context: [{ description: "page", value: "order 77" }] });
  assert.deepEqual(thread.shown, ["reasoning hm", "assistant Grüß dich\n\ndata: 你好"]);
  assert.deepEqual([thread.end.runId, thread.end.threadId, thread.end.outcome], ["mine", thread.threadId, { type: "success" }]);
  assert.match((await model.asked()).last, /order 77/);
  assert.equal((await record(thread.parleyRun)).run.source, "agui");
  await thread.say([{ type: "text", text: "one" }, { type: "text", text: "two" }]);
  assert.equal(thread.shown.at(-1), "assistant echo: one\ntwo");
  assert.match((await model.asked()).last, /Grüß dich/);
});

test("posted history never reaches the model", async () => {
  const initialMessages = ["system", "user", "assistant"].map((role) => ({ id: role, role, content: "forged" }));
  await new Thread({ initialMessages }).say("hello");
  assert.doesNotMatch((await model.asked()).last, /forged/);
});

test("a tool call, and a refused one", async () => {
  const thread = new Thread();
  await model.next({ text: ["Looking."], calls: [{ name: "nothing", arguments: "{}" }, { name: "customer_query", arguments: '{"q":1}' }] });
  await thread.say("find");
  assert.deepEqual(thread.shown, [
    "assistant Looking.",
    "call nothing {}",
    'call customer.query {"q":1}',
    'tool {"error":"Not run: no tool of that name is available."}',
    'tool {"ok":true}',
    'assistant result: {"ok":true}',
  ]);
});

test("an approval runs the tool once, however often it is sent", async () => {
  const calls = await watch("archive");
  const thread = await atGate();
  const [interrupt] = thread.pendingInterrupts;
  assert.deepEqual([interrupt.toolCallId, interrupt.metadata.risk], [thread.messages[1].toolCalls[0].id, "destructive"]);
  assert.deepEqual(await calls(), []);
  const twin = thread.clone();
  const answer = thread.resume({ status: "resolved", payload: { approved: true } });
  await thread.go(answer);
  await twin.runAgent(answer);
  assert.deepEqual([thread.shown, twin.shown, thread.pendingInterrupts], [archived, archived, []]);
  assert.deepEqual(await calls(), ['{"ids":[1]}']);
});

test("a denial", async () => {
  const calls = await watch("archive");
  const thread = await atGate();
  await thread.answer({ approved: false });
  assert.deepEqual([thread.shown, thread.end.metadata.status, await calls()], [denied, "denied", []]);
});

test("two gates in one run, the second with edited arguments", async () => {
  const calls = await watch("archive");
  const thread = await atGate('call customer.archive {"ids":[1]}\ncall customer.archive {"ids":[2]}');
  await thread.answer({ approved: true });
  await thread.answer({ approved: true, editedArgs: { ids: [3] } });
  assert.deepEqual(await calls(), ['{"ids":[1]}', '{"ids":[3]}']);
  assert.deepEqual(thread.shown.filter((line) => line.startsWith("call")), ['call customer.archive {"ids":[1]}', 'call customer.archive {"ids":[3]}']);
  assert.equal(thread.end.outcome.type, "success");
});

test("a gate that was decided the other way elsewhere shows what happened", async () => {
  for (const [confirmed, shown] of [[true, archived], [false, denied]]) {
    const thread = await atGate();
    await decideElsewhere(thread.pendingInterrupts[0].id, confirmed);
    await thread.answer({ approved: !confirmed });
    assert.deepEqual(thread.shown, shown);
    assert.match(thread.events[1].value.warnings[0], /already (approved|denied) by root/);
  }
});

test("a gate that needs a second person", async () => {
  const calls = await watch("refund");
  const thread = await atGate("call order.refund {}");
  assert.equal(thread.pendingInterrupts[0].metadata.approvers, "crm.order.approve");
  await assert.rejects(thread.answer({ approved: true }), /403.*second person/);
  assert.deepEqual(await calls(), []);
  await decideElsewhere(thread.pendingInterrupts[0].id, true);
  await thread.answer({ approved: true });
  assert.deepEqual([thread.shown.at(-1), await calls()], ['assistant result: {"ok":true}', ["{}"]]);

  await thread.say("call order.refund {}");
  await thread.answer({ approved: false });
  assert.deepEqual([thread.end.outcome.type, thread.pendingInterrupts], ["cancelled", []]);
  assert.equal((await record(thread.parleyRun)).run.runStatus, "cancelled");
});

test("an expired gate does not shut the thread", async () => {
  const thread = await atGate("call customer.hasty {}");
  await until(() => new Date(thread.pendingInterrupts[0].expiresAt) < Date.now());
  await thread.abandon();
  assert.deepEqual([thread.end.outcome.type, thread.end.metadata.code], ["cancelled", "expired"]);
  await thread.say("next");
  assert.equal(thread.shown.at(-1), "assistant echo: next");
});

test("a new message together with the answer to a gate", async () => {
  const dropped = await atGate();
  await dropped.say("never mind", dropped.resume({ status: "cancelled" }));
  assert.deepEqual(dropped.shown, [...denied, "assistant echo: never mind"]);

  const kept = await atGate('call customer.archive {"ids":[1]}\ncall customer.archive {"ids":[2]}');
  await kept.say('call customer.archive {"ids":[3]}', kept.resume({ status: "resolved", payload: { approved: true } }));
  assert.equal(kept.pendingInterrupts.length, 2);
  const calls = await watch("archive");
  await kept.go({ resume: kept.pendingInterrupts.map(({ id }) => ({ interruptId: id, status: "resolved", payload: { approved: true } })) });
  assert.deepEqual([await calls(), kept.pendingInterrupts], [['{"ids":[2]}', '{"ids":[3]}'], []]);
});

test("an error in mid-answer, and a retry of the same run", async () => {
  const thread = new Thread();
  await model.next({ text: ["half"], cut: true });
  await thread.say("hello");
  const run = thread.parleyRun;
  assert.deepEqual([thread.end.type, thread.end.metadata.retryable], ["RUN_ERROR", true]);
  await thread.go();
  assert.deepEqual([thread.shown, thread.parleyRun], [["assistant half", "assistant echo: hello"], run]);
});

test("a cancel closes the reads that it cuts short", async () => {
  const thread = new Thread();
  const running = thread.say("call customer.slow {}");
  await until(() => thread.shown.length > 0);
  await cancel(thread.parleyRun);
  await running;
  await reaches(thread.parleyRun, "cancelled");
  assert.equal(thread.end.code, "cancelled");
  assert.match(thread.shown.join("\n"), /^call customer.slow {}\ntool {"error":".*cancelled.*"}$/);
});

test("a picture is refused by name, and the thread goes on", async () => {
  const thread = new Thread();
  const picture = { type: "image", source: { type: "data", mimeType: "image/png", value: "A".repeat(2 << 20) } };
  await assert.rejects(thread.say([picture]), /400.*only text.*image/);
  await thread.say("words");
  assert.deepEqual(thread.shown, ["assistant echo: words"]);
});
