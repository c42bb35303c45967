// dsh: one plugin and one bridge for all the sessions of a host process.
import { randomUUID } from "node:crypto";
import { Bridge, guarded } from "../../plugins/client.mjs";
import { isSilenced, node } from "../../plugins/node.mjs";
import { root, tool } from "../../plugins/settings.mjs";

/** @typedef {import("../../plugins/client.mjs").Notice} Notice */

const FILE_TOOLS = ["read", "write", "edit", "str_replace_editor"];

export const name = "dia";
export const inject = ["agents"];

/** @param {Notice} notice */
const messageOf = ({ text, summary }) => ({
  id: randomUUID(),
  role: "user",
  content: [{ type: "text", text }],
  source: { kind: "plugin:dia", form: "notice", summary },
});

/** @param {any} message */
const textOf = (message) => message?.content?.findLast((/** @type {any} */ part) => part.type === "text")?.text;

/** @param {any} context */
export function apply(context) {
  if (isSilenced()) return;
  process.env.DIA_ROOT = root;
  /** Steering only queues a message. This is what to report when each enters a turn. */
  const queued = new Map();
  const [folders, answers] = [new Map(), new Map()];
  const folderOf = (/** @type {any} */ agent) => folders.get(agent.id) ?? agent.session.header.cwd ?? process.cwd();
  /** @type {(event: string, handler: (...args: any[]) => any) => void} */
  const on = (event, handler) => context.on(event, guarded(handler));

  /** @type {(id: string, notice: Notice, onEntry: () => void) => void} */
  function steer(id, notice, onEntry) {
    const message = messageOf(notice);
    queued.set(message.id, { id, message, notice, onEntry });
    context.agents.get(id).steer(message);
  }

  /** @type {Bridge} */
  const bridge = new Bridge(node, { host: "dsh" }, (id, notice) => steer(id, notice, () => bridge.woken(id, notice)));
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
  on("agent/inbox/discarded", ({ message }) => {
    const { id, notice } = queued.get(message.id) ?? {};
    if (queued.delete(message.id)) bridge.lost(id, notice);
  });
  on("session/event", ({ header: { id } }, { type, data }) => {
    if (type === "session/title") bridge.retitle(id, data.title);
    else if (type === "compaction/end") bridge.report(id, "compacted");
    else if (type === "working-directory/change") folders.set(id, data.cwd);
    else if (type === "turn/end" && data.reason.kind === "aborted") bridge.report(id, "interrupted");
    else if (type === "turn/end" && data.reason.kind === "error") bridge.needs(id, "error", data.reason.error?.code);
    else if (type === "approval/asked") bridge.needs(id, "approval", data.toolName);
    else if (type === "approval/decided") bridge.needs(id);
    else if (type === "tool/call" && data.name === "ask_user_question") bridge.needs(id, "approval", "question");
    else if (type === "assistant/message") answers.set(id, textOf(data.message));
  });
  on("agent/turn-stopping", async ({ agent }) => {
    const notice = await bridge.fetch(agent.id, "turn_ending", answers.get(agent.id));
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
    const typed = messages.find((/** @type {any} */ message) => message.source?.kind === "user");
    const claimed = new Set(messages.map((/** @type {any} */ message) => message.id));
    const notice = await (typed ? bridge.fetch(agent.id, "prompt", textOf(typed)) : bridge.step(agent.id));
    const added = [];
    for (const [key, { id, message, onEntry }] of queued) {
      if (id !== agent.id) continue;
      // A wake that crossed the person's prompt joins it, and costs no request of its own.
      queued.delete(key);
      if (!claimed.has(key) && agent.inbox.remove(key)) added.push(message);
      onEntry();
    }
    if (notice) {
      added.push(messageOf(notice));
      bridge.delivered(agent.id, notice);
    }
    return added.length ? { ...decision, messages: [...decision.messages, ...added] } : undefined;
  });

  after("tools/post-execute", async (decision, { name, arguments: input, agent }, result) => {
    if (name === "ask_user_question") bridge.needs(agent.id);
    if (decision.kind !== "accept" || result.isError || !FILE_TOOLS.includes(name)) return undefined;
    const edited = name !== "read" && input.command !== "view";
    const notice = await bridge.step(agent.id, { cwd: folderOf(agent), paths: [input.file_path ?? input.path], edited });
    if (!notice) return undefined;
    bridge.delivered(agent.id, notice);
    const warning = messageOf({ ...notice, summary: notice.summary || "dia: another session works on this file" });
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
