// The server, model and tools that clients_test.go has started.
import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";

export const { PARLEY_URL: url, PARLEY_TOKEN: token } = process.env;
export const headers = { Authorization: `Bearer ${token}` };

async function control(name, value = "") {
  const response = await fetch(`${process.env.CONTROL}/${name}?with=${encodeURIComponent(value)}`);
  return response.json();
}

export const model = {
  next: (reply) => control("next", JSON.stringify(reply)),
  hold: (text) => control("hold", text),
  release: (text) => control("release", text),
  asked: () => control("asked"),
};

// Returns a function that lists the inputs that the tool has had since.
export async function watch(tool) {
  const before = (await control("calls", tool)).length;
  return async () => (await control("calls", tool)).slice(before);
}

async function api(bearer, path, body) {
  const response = await fetch(url + path, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${bearer}`, Prefer: "respond-async" },
    body: JSON.stringify(body),
  });
  const reply = await response.json();
  assert.equal(reply.code, "0", reply.message);
  return reply.data;
}

const admin = (path, body) => api(process.env.ADMIN_TOKEN, path, body);
export const record = (runId) => admin(`/api/admin/agent-runs/${runId}`);
export const decideElsewhere = (pendingTurnId, confirmed) => admin("/api/ai/aurabot/execute", { pendingTurnId, confirmed });
export const cancel = (runId) => api(token, `/api/ai/aurabot/runs/${runId}/cancel`, {});
export const reaches = (runId, status) => until(async () => (await record(runId)).run.runStatus === status);

export async function until(holds) {
  const deadline = Date.now() + 30_000;
  while (!(await holds())) {
    assert.ok(Date.now() < deadline, `timed out: ${holds}`);
    await setTimeout(5);
  }
}

// The clients drop what they do not understand with no more than a warning.
console.warn = (...words) => assert.fail(words.join(" "));
