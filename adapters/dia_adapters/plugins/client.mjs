// A plugin's side of dia's line protocol. It only forwards, and nothing in it throws at the host.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { launcher } from "./settings.mjs";

/** @typedef {{text: string, ids: string[], summary: string}} Notice */
/** @typedef {{cwd: string, title?: string, busy: boolean, cued: boolean}} Session */
/** @typedef {{ok: boolean, text: string, result?: any}} Response */

const PATIENCE_MS = 1900;
const FIRST_RETRY_MS = 100;
const LAST_RETRY_MS = 30_000;
const LONGEST_PARAMS = 2_000_000;
const TOO_LARGE = "E_TOO_LARGE: a body has at most 256 KiB. Put the text in a file, and send its path.";
const UNAVAILABLE = "dia is not running. Ask the person to run `dia doctor`.";

export const isSilenced = () => process.env.DIA_MSG === "0";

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
  /** @type {Map<string, Session>} */
  sessions = new Map();
  /** @type {Map<number, (response?: Response) => void>} */
  #waiting = new Map();
  /** @type {import("node:child_process").ChildProcess | undefined} */
  #child;
  #nextId = 0;
  #retryMs = FIRST_RETRY_MS;
  #isStalled = false;
  #isClosed = false;

  /**
   * @param {string} host
   * @param {(session: string, notice: Notice) => any} [wake] starts a turn; leave it out where nobody may
   */
  constructor(host, wake) {
    this.host = host;
    this.wake = wake && guarded(wake);
    this.#start();
  }

  #start() {
    if (this.#isClosed) return;
    const started = Date.now();
    /** @type {any} */
    let child;
    const lost = () => {
      if (this.#child !== child) return;
      this.#child = undefined;
      for (const resolve of this.#waiting.values()) resolve();
      this.#waiting.clear();
      if (Date.now() - started > LAST_RETRY_MS) this.#retryMs = FIRST_RETRY_MS;
      setTimeout(() => this.#start(), this.#retryMs).unref();
      this.#retryMs = Math.min(this.#retryMs * 2, LAST_RETRY_MS);
    };
    try {
      child = this.#child = spawn(launcher, ["serve", "--stdio"], { cwd: "/", stdio: ["pipe", "pipe", "ignore"] });
      child.on("error", lost).on("close", lost);
      child.stdin.on("error", () => {});
      createInterface({ input: child.stdout }).on("line", guarded((line) => this.#receive(JSON.parse(line))));
      // A one-shot host must be free to exit.
      for (const handle of [child, child.stdin, child.stdout]) handle.unref?.();
    } catch {
      return lost();
    }
    this.#write({ protocol: "dia/1", format: "json" });
    for (const id of this.sessions.keys()) this.#attach(id, false);
  }

  /** @param {object} line */
  #write(line) {
    // Hosts cut titles in the middle of an emoji, and half of one is not valid JSON text.
    const json = JSON.stringify(line, (_, value) => (typeof value === "string" ? value.toWellFormed() : value));
    this.#child?.stdin?.write(`${json}\n`);
  }

  /** @param {any} line */
  #receive(line) {
    this.#isStalled = false;
    const session = this.sessions.get(line.session);
    if (line.event === "mail" && session) {
      if (line.wake) this.wake?.(line.session, line);
      else session.cued = true;
    }
    this.#waiting.get(line.request_id)?.(line);
    this.#waiting.delete(line.request_id);
  }

  /** @type {(command: string, params: object) => Promise<Response | undefined>} */
  #request(command, params) {
    return new Promise((resolve) => {
      if (!this.#child) return resolve(undefined);
      // The bridge could not tell which request such a line was, and it would wait for ever.
      if (Buffer.byteLength(JSON.stringify(params)) > LONGEST_PARAMS) return resolve({ ok: false, text: TOO_LARGE });
      this.#waiting.set(++this.#nextId, resolve);
      this.#write({ request_id: this.#nextId, command, params });
    });
  }

  /**
   * For requests that hold up the host. After one has timed out, none waits until the bridge speaks again.
   * @type {(command: string, params: {session: string} & Record<string, unknown>) => Promise<Notice | undefined>}
   */
  #ask(command, params) {
    return new Promise((resolve) => {
      let isLate = false;
      const giveUp = () => {
        isLate = this.#isStalled = true;
        resolve(undefined);
      };
      const timer = setTimeout(giveUp, this.#isStalled ? 0 : PATIENCE_MS);
      this.#request(command, params).then((response) => {
        clearTimeout(timer);
        if (isLate && response?.ok && response.text) this.tell("compacted", params.session);
        resolve(response?.ok && response.text ? response.result : undefined);
      });
    });
  }

  /** @type {(id: string, brief: boolean) => void} */
  #attach(id, brief) {
    const { cwd, title, busy } = /** @type {Session} */ (this.sessions.get(id));
    const facts = { host: this.host, pid: process.pid, tool: true, wake: Boolean(this.wake) };
    this.tell("attach", id, { ...facts, cwd, title, busy, brief });
  }

  /** @type {(id: string, facts: {cwd: string, title?: string, busy?: boolean, brief?: boolean}) => void} */
  attach(id, { cwd, title, busy = false, brief = true }) {
    if (this.sessions.has(id)) return;
    this.sessions.set(id, { cwd, title, busy, cued: false });
    this.#attach(id, brief);
  }

  /** @param {string} id */
  detach(id) {
    if (this.sessions.delete(id)) this.tell("detach", id);
  }

  /** @type {(command: string, session: string, params?: object) => void} */
  tell(command, session, params) {
    this.#write({ command, params: { session, ...params } });
  }

  /** @type {(id: string, moment: "busy" | "idle" | "interrupted" | "compacted") => void} */
  report(id, moment) {
    const session = this.sessions.get(id);
    // Hosts repeat their status.
    if (!session || moment === (session.busy ? "busy" : "idle")) return;
    if (moment === "compacted") session.cued = true;
    else session.busy = moment === "busy";
    this.tell(moment, id);
  }

  /** @type {(id: string, title: string) => void} */
  retitle(id, title) {
    const session = this.sessions.get(id);
    if (session && session.title !== title) this.tell("title", id, { title: (session.title = title) });
  }

  /**
   * What to add to the turn, if anything. Call `delivered` once it is in.
   * @type {(id: string, moment: "prompt" | "step" | "turn_ending") => Promise<Notice | undefined>}
   */
  async fetch(id, moment) {
    const session = this.sessions.get(id);
    if (!session || (moment === "step" && !session.cued)) return undefined;
    session.cued = false;
    if (moment !== "step") session.busy = moment === "prompt";
    const notice = await this.#ask(moment, { session: id });
    if (notice) session.busy = true;
    return notice;
  }

  /** @type {(id: string, notice: Notice) => void} */
  delivered(id, { ids }) {
    if (ids.length) this.tell("delivered", id, { ids });
  }

  /** @type {(id: string, notice: Notice) => void} */
  woken(id, notice) {
    this.report(id, "busy");
    this.delivered(id, notice);
  }

  /** @type {(session: string, cwd: string, paths: unknown[], edited: boolean) => Promise<string | undefined>} */
  async fileWarning(session, cwd, paths, edited) {
    const named = paths.filter((path) => typeof path === "string");
    return named.length ? (await this.#ask("file", { session, cwd, paths: named, edited }))?.text : undefined;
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
    this.#child?.stdin?.end();
  }
}

/**
 * A host process may load a plugin once for each folder. They share one bridge.
 * @type {(key: string, make: () => Bridge) => {bridge: Bridge, release: () => void}}
 */
export function shared(key, make) {
  const slots = /** @type {any} */ (globalThis);
  const name = Symbol.for(`dia.${key}`);
  const slot = (slots[name] ??= { bridge: make(), users: 0 });
  slot.users += 1;
  const release = () => {
    if (--slot.users > 0) return;
    delete slots[name];
    slot.bridge.close();
  };
  return { bridge: slot.bridge, release };
}
