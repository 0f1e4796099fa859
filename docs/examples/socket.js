// A chat that streams, asks at gates, and reconnects without losing or repeating anything.
const settings = new URLSearchParams(location.hash.slice(1));
const url = settings.get("url") ?? location.origin;
const token = settings.get("token");
const input = /** @type {HTMLInputElement} */ (document.querySelector("input"));

const opened = await fetch(`${url}/api/ai/aurabot/conversations`, { method: "POST", headers: { Authorization: `Bearer ${token}` } });
const { conversationId } = (await opened.json()).data;

/** @type {WebSocket} */
let socket;
/** @type {string | undefined} The id of the last event shown. */
let cursor;
/** @type {Map<string, string>} Frames with no reply yet, by requestId. Sending one again repeats nothing. */
const unanswered = new Map();

function connect() {
  socket = new WebSocket(`${url.replace(/^http/, "ws")}/api/im/ws`, ["parley", `bearer.${token}`]);
  socket.onopen = () => {
    socket.send(JSON.stringify({ type: "subscribe", data: { conversationId, after: cursor } }));
    for (const frame of unanswered.values()) socket.send(frame);
  };
  socket.onmessage = (message) => {
    const { type, requestId, id, data } = JSON.parse(message.data);
    unanswered.delete(requestId);
    cursor = id ?? cursor;
    show(type, data);
  };
  socket.onclose = ({ code }) => {
    if (code === 4401) line("notice").textContent = "The token has expired.";
    else setTimeout(connect, 500 + Math.random() * 1000);
  };
}

/**
 * @param {string} type
 * @param {object} data
 */
function request(type, data) {
  const requestId = crypto.randomUUID();
  const frame = JSON.stringify({ type, requestId, data });
  unanswered.set(requestId, frame);
  if (socket.readyState === WebSocket.OPEN) socket.send(frame);
}

/**
 * Returns the paragraph with the id, which it adds if need be.
 * @param {string} id
 */
function line(id) {
  const known = document.getElementById(id);
  if (known) return known;
  const added = Object.assign(document.createElement("p"), { id });
  document.getElementById("log")?.append(added);
  return added;
}

/**
 * @param {string} type
 * @param {Record<string, any>} data
 */
function show(type, data) {
  switch (type) {
    case "subscribed":
      cursor ??= data.cursor;
      for (const gate of data.pendingApprovals) show("confirm_required", gate);
      break;
    case "message":
      if (data.sender === "user") line(data.id).textContent = `> ${data.content}`;
      break;
    case "chunk":
      line(data.runId).append(data.content);
      break;
    case "reset": {
      const answer = line(data.runId);
      answer.textContent = [...(answer.textContent ?? "")].slice(0, -data.discard).join("");
      break;
    }
    case "confirm_required": {
      const buttons = [true, false].map((confirmed) =>
        Object.assign(document.createElement("button"), {
          textContent: confirmed ? "Approve" : "Deny",
          onclick: () => request("confirm", { pendingTurnId: data.pendingTurnId, confirmed }),
        }),
      );
      line(data.pendingTurnId).replaceChildren(`Run ${data.toolName} with ${JSON.stringify(data.input)}? `, ...buttons);
      break;
    }
    case "approval_decided":
      line(data.pendingTurnId).textContent = `${data.toolName}: ${data.status}`;
      break;
    case "error":
    case "rejected":
      line(crypto.randomUUID()).textContent = data.error ?? data.message;
  }
}

document.forms[0].onsubmit = (event) => {
  event.preventDefault();
  request("send", { conversationId, content: input.value, clientMsgId: crypto.randomUUID() });
  input.value = "";
};
document.forms[0].hidden = false;
connect();
