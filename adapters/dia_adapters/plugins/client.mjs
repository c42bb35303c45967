// A plugin's side of dia's line protocol. It only forwards, and nothing in it throws at the host.
// It uses nothing of Node's, which Claude Code's plugins lack: a `Runtime` gives it a process and a timer.

/** @typedef {{text: string, ids: string[], summary: string, voice: boolean}} Notice */
/** @typedef {{cwd: string, title?: string, busy?: boolean, brief?: boolean, replaces?: string}} Facts */
/** @typedef {{cwd: string, paths: unknown[], edited: boolean}} Files */
/** @typedef {{ok: boolean, text: string, result?: any}} Response */
/**
 * @typedef {object} Runtime
 * @property {(onText: (text: string) => void, onExit: () => void) => {write: (text: string) => void, end: () => void}} open
 * @property {(ms: number, then: () => void, isAwaited?: boolean) => () => void} after returns how to cancel it
 * @property {{pid?: number, tmux?: string, pane?: string}} facts
 */

const PATIENCE_MS = 1900;
const WAKE_SECONDS = 10;
const FIRST_RETRY_MS = 100;
const LAST_RETRY_MS = 30_000;
// A process that has answered and got this far was killed, and is not broken.
const HEALTHY_MS = 1000;
const LONGEST_LINE = 2_000_000;
const TOO_LARGE = "E_TOO_LARGE: a body has at most 256 KiB. Put the text in a file, and send its path.";
const UNAVAILABLE = "dia's process has stopped. Check whether this was done, and try again; else `dia doctor` helps.";

/**
 * An error in a handler would fail the host's turn, or end its process.
 * @param {(...args: any[]) => any} handler
 */
export const guarded = (handler) => async (/** @type {any[]} */ ...args) => {
  try {
    return await handler(...args);
  } catch {
    return undefined;
  }
};

export class Bridge {
  /**
   * What a new process has to be told, and the wake that has not started a turn yet.
   * @type {Map<string, Facts & {wake?: Notice}>}
   */
  sessions = new Map();
  /** @type {Map<number, (response?: Response) => void>} */
  #waiting = new Map();
  /** @type {ReturnType<Runtime["open"]> | undefined} */
  #process;
  #nextId = 0;
  #retryMs = FIRST_RETRY_MS;
  #isStalled = false;
  #isClosed = false;

  /**
   * @param {Runtime} runtime
   * @param {{host: string, tool?: string, fixed?: boolean, deaf_when_paused?: boolean}} adapter
   * @param {(session: string, notice: Notice) => any} [wake] starts a turn; leave it out where nobody may
   */
  constructor(runtime, adapter, wake) {
    this.runtime = runtime;
    this.adapter = { tool: true, ...runtime.facts, ...adapter, wake: Boolean(wake), receipts: true };
    this.wake = wake;
    this.#start();
  }

  #start() {
    if (this.#isClosed) return;
    const started = Date.now();
    let [rest, hasSpoken] = ["", false];
    const onText = (/** @type {string} */ text) => {
      hasSpoken = true;
      const lines = (rest + text).split("\n");
      rest = lines.pop() ?? "";
      for (const line of lines) guarded(() => this.#receive(JSON.parse(line)))();
    };
    const onExit = () => {
      this.#process = undefined;
      for (const resolve of this.#waiting.values()) resolve();
      this.#waiting.clear();
      const wasHealthy = hasSpoken && Date.now() - started > HEALTHY_MS;
      this.#retryMs = wasHealthy ? FIRST_RETRY_MS : Math.min(this.#retryMs * 2, LAST_RETRY_MS);
      this.runtime.after(this.#retryMs, () => this.#start());
    };
    this.#process = this.runtime.open(onText, onExit);
    for (const [id, { wake, ...facts }] of this.sessions) this.tell("attach", id, { ...this.adapter, ...facts });
  }

  /** @param {any} line */
  #receive(line) {
    this.#isStalled = false;
    if (line.event === "mail" && line.wake) return this.#wake(line.session, line);
    this.#waiting.get(line.request_id)?.(line);
    this.#waiting.delete(line.request_id);
  }

  /** @type {(id: string, notice: Notice) => Promise<void>} */
  async #wake(id, notice) {
    const session = this.sessions.get(id);
    if (!session) return;
    session.wake = notice;
    const lose = () => session.wake === notice && this.lost(id, notice);
    (async () => this.wake?.(id, notice))().catch(lose);
    // Counted in ticks, which stand still while the host is stopped or at work on an earlier turn.
    for (let left = WAKE_SECONDS; left > 0 && session.wake === notice; left -= session.busy ? 0 : 1) {
      await new Promise((tick) => this.runtime.after(1000, () => tick(undefined)));
    }
    lose();
  }

  /** @type {(command: string, params: object, request_id?: number) => boolean} */
  #write(command, params, request_id) {
    // Hosts cut titles in the middle of an emoji, and half of one is not valid JSON text.
    const whole = (/** @type {any} */ _, /** @type {any} */ value) => value?.toWellFormed?.() ?? value;
    const line = JSON.stringify({ request_id, command, params }, whole);
    // The bridge could not tell which request a longer line was.
    if (line.length * 3 > LONGEST_LINE && new TextEncoder().encode(line).length > LONGEST_LINE) return false;
    this.#process?.write(`${line}\n`);
    return true;
  }

  /** @type {(command: string, params: object) => Promise<Response | undefined>} */
  #request(command, params) {
    return new Promise((resolve) => {
      if (!this.#process) resolve(undefined);
      else if (this.#write(command, params, ++this.#nextId)) this.#waiting.set(this.#nextId, resolve);
      else resolve({ ok: false, text: TOO_LARGE });
    });
  }

  /**
   * For requests that hold up the host. After one has timed out, none waits until the bridge speaks again.
   * @type {(command: string, session: string, params: object) => Promise<Notice | undefined>}
   */
  #ask(command, session, params) {
    return new Promise((resolve) => {
      let isLate = false;
      this.#request(command, { session, ...params }).then((response) => {
        cancel();
        const notice = response?.ok && response.text ? response.result : undefined;
        if (isLate && notice) this.lost(session, notice);
        resolve(notice);
      });
      const cancel = this.runtime.after(this.#isStalled ? 0 : PATIENCE_MS, () => {
        isLate = this.#isStalled = true;
        resolve(undefined);
      }, true);
    });
  }

  /** @type {(command: string, session: string, params?: object) => void} */
  tell(command, session, params) {
    this.#write(command, { session, ...params });
  }

  /** @type {(id: string, facts: Facts) => void} */
  attach(id, facts) {
    if (this.sessions.has(id)) return;
    if (facts.replaces) this.sessions.delete(facts.replaces);
    this.sessions.set(id, { cwd: facts.cwd, title: facts.title, busy: facts.busy, brief: false });
    this.tell("attach", id, { ...this.adapter, ...facts });
  }

  /** @param {string} id */
  detach(id) {
    this.sessions.delete(id);
    this.tell("detach", id);
  }

  /** @type {(id: string, moment: "busy" | "idle" | "interrupted" | "compacted", answer?: string) => void} */
  report(id, moment, answer) {
    const session = this.sessions.get(id);
    // Hosts repeat their status.
    if (!session || moment === (session.busy ? "busy" : "idle")) return;
    if (moment !== "compacted") session.busy = moment === "busy";
    this.tell(moment, id, { text: answer?.slice(0, 8000) });
  }

  /** @type {(id: string, what?: "approval" | "error", detail?: string) => void} */
  needs(id, what, detail) {
    this.tell("needs", id, { what, detail: typeof detail === "string" ? detail : undefined });
  }

  /** @type {(id: string, title?: string) => void} */
  retitle(id, title) {
    const session = this.sessions.get(id);
    if (session && title && session.title !== title) this.tell("title", id, { title: (session.title = title) });
  }

  /**
   * What to add to the turn, if anything. Call `delivered` once it is in. `text` is the prompt or the answer.
   * @type {(id: string, moment: "prompt" | "turn_ending", text?: string) => Promise<Notice | undefined>}
   */
  async fetch(id, moment, text) {
    const session = this.sessions.get(id);
    if (!session) return undefined;
    session.busy = moment === "prompt";
    // dia knows its own wake by its whole text.
    const isWake = text?.trim() === session.wake?.text.trim();
    if (isWake) session.wake = undefined;
    const notice = await this.#ask(moment, id, { text: isWake ? text : text?.slice(0, 8000) });
    if (notice) session.busy = true;
    return notice;
  }

  /**
   * After a tool call, also a subagent's: warnings about its files, and new mail.
   * @type {(id: string, files?: Files) => Promise<Notice | undefined>}
   */
  step(id, files) {
    return this.#ask("step", id, files ? { ...files, paths: files.paths.filter((path) => typeof path === "string") } : {});
  }

  /** @type {(moment: "delivered" | "lost", id: string, notice: Notice) => void} */
  #receipt(moment, id, notice) {
    const session = this.sessions.get(id);
    if (session?.wake === notice) session.wake = undefined;
    if (session && (notice.ids.length || moment === "lost")) this.tell(moment, id, { ids: notice.ids });
  }

  /** @type {(id: string, notice: Notice) => void} */
  delivered(id, notice) {
    this.#receipt("delivered", id, notice);
  }

  /** @type {(id: string, notice: Notice) => void} */
  lost(id, notice) {
    this.#receipt("lost", id, notice);
  }

  /** @type {(id: string, notice: Notice) => void} */
  woken(id, notice) {
    this.report(id, "busy");
    this.delivered(id, notice);
  }

  /** @type {(session: string, cwd: string, args: unknown, signal?: AbortSignal) => Promise<string>} */
  async run(session, cwd, args, signal) {
    let cancel = () => {};
    const cancelled = new Promise((resolve) => {
      cancel = () => resolve(this.tell("cancel", session));
    });
    signal?.addEventListener("abort", cancel);
    /** @type {any} */
    const response = await Promise.race([this.#request("run", { session, cwd, args }), cancelled]);
    signal?.removeEventListener("abort", cancel);
    return response?.text ?? (signal?.aborted ? "Stopped." : UNAVAILABLE);
  }

  close() {
    this.#isClosed = true;
    this.#process?.end();
  }
}
