/** @typedef {{kind: 'text' | 'thinking' | 'warning', text: string}} Words */
/** @typedef {Words | {kind: 'tool', call: ToolCall} | {kind: 'gate', approval: Approval}} Part */

/** What a client knows of one run, built from its events. */
export class Turn {
  /** @type {Part[]} */
  parts = [];
  /** @type {RunStatus} */
  status = 'queued';
  agentCode = '';
  userId = '';
  /** The stored answer, once the run has ended. @type {Message | undefined} */
  answer;
  /** @type {{error: string, retryable: boolean} | undefined} */
  failure;
  /** Whether parts begins at the run's start. History holds only answers. */
  complete = false;
  /** Counts the events, so that a replay can tell that it was overtaken. */
  events = 0;
  /** The answer as a part, for when its text was not seen as it streamed. @type {Words} */
  #ending = { kind: 'text', text: '' };

  /** @param {string} runId */
  constructor(runId) {
    this.runId = runId;
  }

  get active() {
    return this.status === 'queued' || this.status === 'running';
  }

  /** The parts to show, ending with the answer once. @returns {Part[]} */
  get shown() {
    if (!this.answer) return this.parts;
    this.#ending.text = this.answer.content;
    return this.#lastText()?.text === this.answer.content ? this.parts : [...this.parts, this.#ending];
  }

  #lastText() {
    return /** @type {Words | undefined} */ (this.parts.findLast((part) => part.kind === 'text'));
  }

  /** @param {string} toolId */
  #call(toolId) {
    return this.parts.flatMap((part) => (part.kind === 'tool' && part.call.toolId === toolId ? part.call : []))[0];
  }

  /** @param {string} pendingTurnId @returns {Approval | undefined} */
  gate(pendingTurnId) {
    return this.parts.flatMap((part) => (part.kind === 'gate' && part.approval.pendingTurnId === pendingTurnId ? part.approval : []))[0];
  }

  /** @param {Message} answer */
  finish(answer) {
    Object.assign(this, { answer, status: answer.runStatus ?? 'success', agentCode: answer.senderId });
    for (const part of this.parts) if (part.kind === 'tool' && part.call.status === 'running') part.call.status = 'cancelled';
  }

  /** @param {Frame} event */
  apply({ type, data }) {
    this.events++;
    switch (type) {
      case 'turn_started':
        if (this.parts.at(-1)?.kind === 'thinking') this.parts.pop(); // a turn that starts again thinks afresh
        Object.assign(this, { status: 'running', agentCode: data.agentCode, userId: data.userId, answer: undefined, failure: undefined });
        break;
      case 'chunk':
      case 'thinking':
        this.#write(type === 'chunk' ? 'text' : 'thinking', data.content);
        break;
      case 'reset':
        this.#discard(data.discard);
        break;
      case 'tool_start':
        if (!this.#call(data.toolId)) this.parts.push({ kind: 'tool', call: { ...data, status: 'running' } });
        break;
      case 'tool_result':
        Object.assign(this.#call(data.toolId) ?? {}, { result: data.result, status: data.success ? 'success' : 'failed' });
        break;
      case 'result_contract':
        Object.assign(this.#call(data.toolId) ?? {}, { table: data.table });
        break;
      case 'confirm_required':
        this.status = 'pending';
        if (!this.gate(data.pendingTurnId)) this.parts.push({ kind: 'gate', approval: { userId: this.userId, agentCode: this.agentCode, runId: this.runId, ...data } });
        break;
      case 'approval_decided':
        this.status = 'queued';
        Object.assign(this.gate(data.pendingTurnId) ?? {}, { status: data.status, decidedBy: data.decidedBy });
        break;
      case 'warning':
        for (const text of data.warnings) this.parts.push({ kind: 'warning', text });
        break;
      case 'error':
        this.failure = data;
        break;
    }
  }

  /** Takes the earlier parts from a replay of the run, and keeps the parts that are on the screen already. @param {Frame[]} events */
  adopt(events) {
    const replayed = new Turn(this.runId);
    for (const event of events) replayed.apply(event);
    const last = replayed.#lastText();
    // A replay leaves out a decided gate, so the words before it may have run into the answer.
    const ending = this.answer?.content;
    if (ending && last?.text.endsWith(ending)) {
      last.text = last.text.slice(0, -ending.length);
      replayed.parts.splice(replayed.parts.indexOf(last) + 1, 0, this.#ending);
    }
    this.parts = replayed.parts.filter((part) => part !== last || last.text !== '').map((part) =>
      this.parts.find((own) => own.kind === 'gate' && part.kind === 'gate' && own.approval.pendingTurnId === part.approval.pendingTurnId) ?? part);
    Object.assign(this, { failure: replayed.failure, complete: true });
  }

  /** @param {'text' | 'thinking'} kind @param {string} text */
  #write(kind, text) {
    // One reply's thinking and text may interleave, and each stays in one piece.
    const reply = this.parts.slice(this.parts.findLastIndex((part) => part.kind !== 'text' && part.kind !== 'thinking') + 1);
    const part = /** @type {Words | undefined} */ (reply.find((own) => own.kind === kind));
    if (part) part.text += text;
    else this.parts.push({ kind, text });
  }

  /** @param {number} codePoints */
  #discard(codePoints) {
    const part = this.#lastText();
    if (!part) return;
    const kept = [...part.text].slice(0, -codePoints).join('');
    this.parts = this.parts.filter((own) => own !== part);
    if (kept) this.parts.push({ kind: 'text', text: kept });
  }
}
