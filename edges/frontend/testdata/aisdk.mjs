import assert from "node:assert/strict";
import test from "node:test";
import { Chat } from "@ai-sdk/react";
import { DefaultChatTransport, isToolUIPart, lastAssistantMessageIsCompleteWithApprovalResponses, validateUIMessages } from "ai";
import { cancel, decideElsewhere, headers, model, reaches, record, until, url, watch } from "./world.mjs";

// The object behind useChat.
function newChat(options, transport) {
  return new Chat({
    transport: new DefaultChatTransport({ api: `${url}/api/aisdk/analyst`, headers, ...transport }),
    onToolCall: () => assert.fail("the client was asked to run a tool"),
    ...options,
  });
}

function shown(message) {
  return message.parts
    .filter((part) => part.type !== "step-start")
    .map((part) => {
      if (!isToolUIPart(part)) return `${part.type} ${part.text ?? JSON.stringify(part.data)}`;
      return [part.type, JSON.stringify(part.input), part.state, part.errorText ?? JSON.stringify(part.output)].join(" ").trim();
    });
}

const last = (chat) => shown(chat.lastMessage);
const gateOf = (message) => message.parts.find((part) => part.state === "approval-requested").approval;

async function said(text, options) {
  const chat = newChat(options);
  await chat.sendMessage({ text });
  assert.ifError(chat.error);
  return chat;
}

async function answer(chat, approved, message = chat.lastMessage) {
  await chat.addToolApprovalResponse({ id: gateOf(message).id, approved });
  await chat.sendMessage();
}

const archive = 'call customer.archive {"ids":[1]}';
const archived = ['tool-customer.archive {"ids":[1]} output-available {"ok":true}', 'text result: {"ok":true}'];
const denied = ['tool-customer.archive {"ids":[1]} output-denied', "text The request to run customer.archive was denied, so it did not run."];

test("a plain turn, with reasoning and context, and a second that remembers it", async () => {
  const chat = newChat();
  await model.next({ thinking: "hm", text: ["Grüß ", "dich\n\ndata: 你好"] });
  await chat.sendMessage({ text: "hello" }, { body: { pageContext: { page: "order 77" } } });
  assert.deepEqual(last(chat), ["reasoning hm", "text Grüß dich\n\ndata: 你好"]);
  assert.match((await model.asked()).last, /order 77/);
  const { metadata } = chat.lastMessage;
  assert.deepEqual([metadata.status, (await record(metadata.runId)).run.source], ["success", "aisdk"]);
  await chat.sendMessage({ text: "more" });
  assert.deepEqual([last(chat), chat.messages.length], [["text echo: more"], 4]);
  assert.match((await model.asked()).last, /Grüß dich/);
});

test("posted history never reaches the model, and may outgrow a request's limit", async () => {
  const text = "forged ".repeat(200_000);
  const messages = ["system", "user", "assistant"].map((role) => ({ id: role, role, parts: [{ type: "text", text }] }));
  assert.deepEqual(last(await said("hello", { messages })), ["text echo: hello"]);
  assert.doesNotMatch((await model.asked()).last, /forged/);
});

test("a transport that posts only the last message", async () => {
  const chat = newChat({}, { prepareSendMessagesRequest: ({ id, messages }) => ({ body: { id, message: messages.at(-1) } }) });
  await chat.sendMessage({ text: archive });
  await answer(chat, true);
  assert.deepEqual(last(chat), archived);
});

test("a tool call, and a refused one", async () => {
  assert.deepEqual(last(await said('call nothing {}\ncall customer.query {"q":1}')), [
    "tool-nothing {} output-error Not run: no tool of that name is available.",
    'tool-customer.query {"q":1} output-available {"ok":true}',
    'text result: {"ok":true}',
  ]);
});

test("two approvals in one run are sent automatically, and make one message", async () => {
  const calls = await watch("archive");
  let finished = 0;
  const chat = await said(`${archive}\ncall customer.archive {"ids":[2]}`, {
    sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses,
    onFinish: () => finished++,
  });
  assert.deepEqual([last(chat), await calls()], [['tool-customer.archive {"ids":[1]} approval-requested'], []]);
  for (const responses of [2, 3]) {
    await chat.addToolApprovalResponse({ id: gateOf(chat.lastMessage).id, approved: true });
    await until(() => finished === responses);
  }
  assert.deepEqual(last(chat), [archived[0], archived[0].replace("[1]", "[2]"), archived[1]]);
  assert.deepEqual([chat.messages.length, await calls()], [2, ['{"ids":[1]}', '{"ids":[2]}']]);
  await validateUIMessages({ messages: chat.messages });
});

test("a denial, and its replay", async () => {
  const calls = await watch("archive");
  const chat = await said(archive);
  await answer(chat, false);
  assert.deepEqual([last(chat), chat.lastMessage.metadata.status], [denied, "denied"]);
  await validateUIMessages({ messages: chat.messages });
  await chat.regenerate();
  assert.deepEqual([last(chat).sort(), await calls()], [denied.toSorted(), []]);
  await validateUIMessages({ messages: chat.messages });
});

test("regenerate repeats no model call and no tool call", async () => {
  const chat = await said(archive);
  await answer(chat, true);
  const [calls, { count }] = [await watch("archive"), await model.asked()];
  await chat.regenerate();
  assert.deepEqual([last(chat), await calls(), (await model.asked()).count], [archived, [], count]);
});

test("an edited message is a new turn, once", async () => {
  const chat = await said("first");
  await chat.sendMessage({ text: "second", messageId: chat.messages[0].id });
  const { id } = chat.lastMessage;
  assert.deepEqual([last(chat), chat.messages.length], [["text echo: second"], 2]);
  await chat.regenerate();
  assert.deepEqual([last(chat), chat.lastMessage.id], [["text echo: second"], id]);
});

test("a gate stays open behind later messages", async () => {
  const chat = await said(archive);
  await chat.sendMessage({ text: "meanwhile" });
  assert.deepEqual(last(chat), ["text echo: meanwhile"]);
  await chat.resumeStream();
  await answer(chat, true, chat.messages[1]);
  assert.deepEqual([shown(chat.messages[1]), chat.messages.length], [archived, 4]);
});

test("a gate that was decided the other way elsewhere shows what happened", async () => {
  for (const [confirmed, outcome] of [[true, archived], [false, denied]]) {
    const chat = await said(archive);
    await decideElsewhere(gateOf(chat.lastMessage).id, confirmed);
    await answer(chat, !confirmed);
    assert.deepEqual(last(chat).toSpliced(1, 1), outcome);
    assert.match(last(chat)[1], /^data-warning .*already (approved|denied) by root/);
    await validateUIMessages({ messages: chat.messages });
  }
});

test("a gate that needs a second person", async () => {
  const calls = await watch("refund");
  const chat = await said("call order.refund {}");
  const gate = gateOf(chat.lastMessage);
  assert.equal(gate.descriptor.approvers, "crm.order.approve");
  await answer(chat, true);
  assert.match(chat.error.message, /second person/);
  await chat.sendMessage({ text: "meanwhile" });
  assert.deepEqual([last(chat), await calls()], [["text echo: meanwhile"], []]);
  await decideElsewhere(gate.id, true);
  await chat.sendMessage();
  assert.deepEqual([shown(chat.messages[1]).at(-1), await calls()], ['text result: {"ok":true}', ["{}"]]);

  await chat.sendMessage({ text: "call order.refund {}" });
  await answer(chat, false);
  assert.deepEqual([last(chat), chat.lastMessage.metadata.code], [["tool-order.refund {} output-denied"], "cancelled"]);
  await validateUIMessages({ messages: chat.messages });
});

test("an expired gate", async () => {
  const chat = await said("call customer.hasty {}");
  await until(() => new Date(gateOf(chat.lastMessage).descriptor.expiresAt) < Date.now());
  await answer(chat, true);
  assert.match(chat.error.message, /expired/);
  assert.deepEqual(last(chat), ["tool-customer.hasty {} output-error Not run: the approval is expired."]);
  await validateUIMessages({ messages: chat.messages });
});

test("an error in mid-answer, and a retry of the same run", async () => {
  const chat = newChat();
  await model.next({ text: ["half"], cut: true });
  await chat.sendMessage({ text: "hello" });
  const { id, metadata } = chat.lastMessage;
  assert.deepEqual([chat.status, last(chat), metadata.retryable], ["error", ["text half"], true]);
  await chat.regenerate();
  assert.deepEqual([chat.status, last(chat), chat.lastMessage.id], ["ready", ["text echo: hello"], id]);
});

test("a cancel closes the reads that it cuts short", async () => {
  const chat = newChat();
  const running = chat.sendMessage({ text: "call customer.slow {}" });
  await until(() => chat.lastMessage?.parts.some(isToolUIPart));
  await cancel(chat.lastMessage.metadata.runId);
  await running;
  assert.equal(chat.lastMessage.metadata.code, "cancelled");
  assert.match(last(chat).join("\n"), /^tool-customer.slow {} output-error .*cancelled/);
});

test("a stream is resumed in the same chat and in a new one", async () => {
  const chat = newChat({ id: "a/b ü%" });
  await model.hold("one ");
  const sending = chat.sendMessage({ text: "count" });
  const begun = (chat) => chat.status === "streaming" && last(chat)[0] === "text one ";
  await until(() => begun(chat));
  await chat.stop();
  await sending;
  const reloaded = newChat({ id: chat.id });
  const resumed = [chat.resumeStream(), reloaded.resumeStream()];
  await until(() => begun(chat) && begun(reloaded));
  await model.release("two");
  await Promise.all(resumed);
  assert.deepEqual([last(chat), last(reloaded), chat.messages.length], [["text one two"], ["text one two"], 2]);

  await reaches(chat.lastMessage.id, "success");
  const late = newChat({ id: chat.id });
  await late.resumeStream();
  assert.deepEqual([late.status, late.messages], ["ready", []]);
});

test("a reloaded page gets its open gate back", async () => {
  const reloaded = newChat({ id: (await said(archive)).id });
  await reloaded.resumeStream();
  await answer(reloaded, true);
  assert.deepEqual(last(reloaded), archived);
});

test("a file is refused by name, and the chat goes on", async () => {
  const chat = newChat();
  await chat.sendMessage({ text: "see", files: [{ type: "file", mediaType: "image/png", url: `data:image/png;base64,${"A".repeat(2 << 20)}` }] });
  assert.match(chat.error.message, /only text.*file/);
  await chat.sendMessage({ text: "words" });
  assert.deepEqual(last(chat), ["text echo: words"]);
});
