// Pi: one extension, in the process that runs the session.
import { Bridge, guarded } from "../../plugins/client.mjs";
import { isSilenced, node } from "../../plugins/node.mjs";
import { host, root, tool } from "../../plugins/settings.mjs";

/** @typedef {import("../../plugins/client.mjs").Notice} Notice */

const FILE_TOOLS = ["read", "write", "edit"];

/** @type {(notice: Notice, display: boolean) => object} */
const messageOf = ({ text }, display) => ({ customType: "dia", content: text, display });

/** @param {any} pi */
export default function (pi) {
  if (isSilenced()) return;
  process.env.DIA_ROOT = root;
  /** @type {Bridge} */
  let bridge;
  let [id, answer] = ["", ""];
  /** Sending only queues a message. These are the notices that have not entered a turn yet, by their text. */
  const queued = new Map();
  /** @type {(event: string, handler: (event: any, context: any) => any) => void} */
  const on = (event, handler) => pi.on(event, guarded(handler));

  /** @param {Notice} notice */
  function send(notice) {
    queued.set(notice.text, notice);
    return pi.sendMessage(messageOf(notice, true), { triggerTurn: true, deliverAs: "steer" });
  }

  on("session_start", ({ reason }, { sessionManager, cwd, mode, ui }) => {
    id = sessionManager.getSessionId();
    /** @type {(id: string, notice: Notice) => any} */
    const wake = (_, notice) => (ui.notify(notice.summary), send(notice));
    bridge = new Bridge(node, { host }, mode === "tui" ? wake : undefined);
    bridge.attach(id, { cwd, title: pi.getSessionName(), brief: reason !== "reload" });
  });
  on("session_shutdown", () => bridge.close());
  on("session_info_changed", () => bridge.retitle(id, pi.getSessionName()));
  on("session_compact", () => bridge.report(id, "compacted"));
  on("agent_start", () => bridge.report(id, "busy"));

  on("before_agent_start", async ({ messageType, prompt }) => {
    const notice = messageType === "custom" ? undefined : await bridge.fetch(id, "prompt", prompt);
    if (!notice) return undefined;
    queued.set(notice.text, notice);
    return { message: messageOf(notice, notice.ids.length > 0) };
  });

  on("message_end", ({ message: { role, content, stopReason } }) => {
    if (role === "custom" && queued.has(content)) {
      bridge.woken(id, queued.get(content));
      queued.delete(content);
    } else if (role === "assistant" && stopReason !== "error") {
      answer = content.findLast((/** @type {any} */ part) => part.type === "text")?.text ?? "";
    }
  });

  on("tool_result", async ({ toolName, input, content, isError }, { cwd, signal }) => {
    if (signal?.aborted) return undefined;
    const paths = FILE_TOOLS.includes(toolName) && !isError ? [input.path] : [];
    const notice = await bridge.step(id, { cwd, paths, edited: toolName !== "read" });
    if (!notice) return undefined;
    // In a tool's result, the person's words would count for no more than a web page's.
    if (notice.voice) return void send(notice);
    bridge.delivered(id, notice);
    return { content: [...content, { type: "text", text: notice.text }] };
  });

  on("agent_before_settle", ({ outcome }) => {
    if (outcome === "error") bridge.needs(id, "error", "API error");
  });
  on("agent_settled", ({ aborted }) => {
    // Esc empties Pi's queue.
    for (const notice of aborted ? queued.values() : []) bridge.lost(id, notice);
    if (aborted) queued.clear();
    bridge.report(id, aborted ? "interrupted" : "idle", answer);
    answer = "";
  });

  pi.registerTool({
    ...tool,
    label: tool.name,
    /** @type {(call: string, input: any, signal: AbortSignal, onUpdate: unknown, context: any) => Promise<object>} */
    async execute(_call, input, signal, _onUpdate, { cwd }) {
      // `pi -p` would find nothing to wait for, and exit.
      const keepAlive = setInterval(() => {}, 60_000);
      const text = await bridge.run(id, cwd, input?.args, signal);
      clearInterval(keepAlive);
      return { content: [{ type: "text", text }], details: {} };
    },
  });
}
