// dsh: one plugin and one bridge for all the sessions of a host process.
import { randomUUID } from "node:crypto";
import { Bridge, guarded, isSilenced } from "../../plugins/client.mjs";
import { root, tool } from "../../plugins/settings.mjs";

/** @typedef {import("../../plugins/client.mjs").Notice} Notice */

const FILE_TOOLS = ["read", "write", "edit", "str_replace_editor"];

export const name = "dia";
export const inject = ["agents"];

/** @param {{text: string, summary: string}} notice */
const messageOf = ({ text, summary }) => ({
  id: randomUUID(),
  role: "user",
  content: [{ type: "text", text }],
  source: { kind: "plugin:dia", form: "notice", summary },
});

/** @param {any} context */
export function apply(context) {
  if (isSilenced()) return;
  process.env.DIA_ROOT = root;
  /** Steering only queues a message. This is what to report when each enters a turn. */
  const queued = new Map();
  const folders = new Map();
  const folderOf = (/** @type {any} */ agent) => folders.get(agent.id) ?? agent.session.header.cwd ?? process.cwd();
  /** @type {(event: string, handler: (...args: any[]) => any) => void} */
  const on = (event, handler) => context.on(event, guarded(handler));

  /** @type {(id: string, notice: Notice, onEntry: () => void) => void} */
  function steer(id, notice, onEntry) {
    const message = messageOf(notice);
    queued.set(message.id, { id, message, onEntry });
    context.agents.get(id).steer(message);
  }

  /** @type {Bridge} */
  const bridge = new Bridge("dsh", (id, notice) => steer(id, notice, () => bridge.woken(id, notice)));
  context.effect(() => () => bridge.close());

  /** @param {any} agent */
  function meet(agent) {
    const { origin, parentSession } = agent.session.header;
    if (origin === "subagent") return bridge.tell("subagent", agent.id, { parent: parentSession });
    const title = context.get("sessionTitle")?.get(agent.session)?.title;
    bridge.attach(agent.id, { cwd: folderOf(agent), title, busy: agent.status === "running" });
  }

  // After a hot reload, the sessions that exist send no event.
  for (const agent of context.agents.list()) guarded(meet)(agent);
  on("agent/created", ({ agent }) => meet(agent));
  on("agent/disposed", ({ agent }) => bridge.detach(agent.id));
  on("agent/status", ({ agent, status }) => bridge.report(agent.id, status === "running" ? "busy" : "idle"));
  on("agent/inbox/discarded", ({ message }) => void queued.delete(message.id));
  on("session/event", ({ header: { id } }, { type, data }) => {
    if (type === "session/title") bridge.retitle(id, data.title);
    else if (type === "compaction/end") bridge.report(id, "compacted");
    else if (type === "working-directory/change") folders.set(id, data.cwd);
    else if (type === "turn/end" && data.reason.kind === "aborted") bridge.report(id, "interrupted");
  });
  on("agent/turn-stopping", async ({ agent }) => {
    const notice = await bridge.fetch(agent.id, "turn_ending");
    if (notice) steer(agent.id, notice, () => bridge.delivered(agent.id, notice));
  });

  /**
   * dsh's own errors pass through these hooks untouched.
   * @type {(event: string, amend: (decision: any, ...args: any[]) => any) => void}
   */
  const after = (event, amend) =>
    context.on(event, async (/** @type {any[]} */ ...args) => {
      const decision = await args.pop()();
      return (await guarded(amend)(decision, ...args)) ?? decision;
    });

  after("agent/pre-step", async (decision, { agent, messages }) => {
    if (decision.kind !== "enter") return undefined;
    bridge.report(agent.id, "busy");
    const isPersons = messages.some((/** @type {any} */ message) => message.source?.kind === "user");
    const claimed = new Set(messages.map((/** @type {any} */ message) => message.id));
    const notice = await bridge.fetch(agent.id, isPersons ? "prompt" : "step");
    const added = [];
    for (const [key, { id, message, onEntry }] of queued) {
      if (id !== agent.id) continue;
      // A wake that crossed the person's prompt joins it, and costs no request of its own.
      if (!claimed.has(key) && agent.inbox.remove(key)) added.push(message);
      queued.delete(key);
      onEntry();
    }
    if (notice) {
      added.push(messageOf(notice));
      bridge.delivered(agent.id, notice);
    }
    return added.length ? { ...decision, messages: [...decision.messages, ...added] } : undefined;
  });

  after("tools/post-execute", async (decision, { name, arguments: input, agent }, result) => {
    if (decision.kind !== "accept" || result.isError || !FILE_TOOLS.includes(name)) return undefined;
    const edited = name !== "read" && input.command !== "view";
    const text = await bridge.fileWarning(agent.id, folderOf(agent), [input.file_path ?? input.path], edited);
    if (!text) return undefined;
    const warning = messageOf({ text, summary: "dia: another session works on this file" });
    return { ...decision, additionalContexts: [...(decision.additionalContexts ?? []), warning] };
  });

  context.inject(["tools"], (/** @type {any} */ { tools }) => {
    guarded(() =>
      tools.register({
        ...tool,
        output: { schema: { type: "string" }, render: (/** @type {any} */ _, text = "") => [{ type: "text", text }] },
        /** @type {(input: any, call: any) => Promise<string>} */
        execute: (input, { agent, signal }) => bridge.run(agent.id, folderOf(agent), input?.args, signal),
      }),
    )();
  });
}
