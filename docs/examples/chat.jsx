import { useChat } from "@ai-sdk/react";
import { DefaultChatTransport, getToolName, isToolUIPart, lastAssistantMessageIsCompleteWithApprovalResponses } from "ai";

/** @param {{url: string, token: string, chatId: string}} props */
export function Chat({ url, token, chatId }) {
  const { messages, sendMessage, addToolApprovalResponse, regenerate, error } = useChat({
    id: chatId,
    transport: new DefaultChatTransport({ api: `${url}/api/aisdk/analyst`, headers: { Authorization: `Bearer ${token}` } }),
    sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses,
    resume: true, // after a reload, pick up a running answer or an open gate
  });
  return (
    <main>
      {messages.flatMap((message) =>
        message.parts.map((part, position) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: parts are only ever appended
          <Part key={`${message.id}/${position}`} part={part} answer={addToolApprovalResponse} />
        )),
      )}
      {error && (
        <p role="alert">
          {error.message} <button type="button" onClick={() => regenerate()}>Retry</button>
        </p>
      )}
      <form action={(form) => void sendMessage({ text: String(form.get("text")) })}>
        <input name="text" aria-label="Message" required /> <button type="submit">Send</button>
      </form>
    </main>
  );
}

/** @param {{part: import("ai").UIMessage["parts"][number], answer: import("ai").ChatAddToolApproveResponseFunction}} props */
function Part({ part, answer }) {
  if (part.type === "text") return <p>{part.text}</p>;
  if (!isToolUIPart(part)) return null;
  if (part.state !== "approval-requested") return <p>{getToolName(part)}: {part.state}</p>;
  const { id } = part.approval;
  return (
    <p>
      Run {getToolName(part)} with {JSON.stringify(part.input)}?{" "}
      <button type="button" onClick={() => answer({ id, approved: true })}>Approve</button>
      <button type="button" onClick={() => answer({ id, approved: false })}>Deny</button>
    </p>
  );
}
