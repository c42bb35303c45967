// opencode 2's background service: the tool, and mail for running turns. It outlives every terminal, so it
// holds a session only while that runs, and never wakes one.
import { Bridge, guarded } from "../../plugins/client.mjs";
import { node, shared } from "../../plugins/node.mjs";
import { identityVariables, root, tool } from "../../plugins/settings.mjs";
import { titleOf } from "./v1.mjs";

const FILE_TOOLS = ["read", "write", "edit", "patch"];
/** What the model of each running session said last. */
const answers = new Map();

/**
 * Passes on one of opencode's events, and says whether it ended a turn.
 * @type {(bridge: Bridge, event: {type: string, data: any}) => boolean}
 */
export function forward(bridge, { type, data }) {
  const id = data?.sessionID;
  if (type === "session.execution.started") bridge.report(id, "busy");
  else if (type === "session.compaction.ended") bridge.report(id, "compacted");
  else if (type === "session.renamed") bridge.retitle(id, data.title);
  else if (type === "session.deleted") bridge.detach(id);
  else if (type === "session.text.ended") answers.set(id, data.text);
  else if (/^session\.execution\.(succeeded|failed|interrupted)$/.test(type)) {
    if (type.endsWith("failed") && bridge.sessions.has(id)) bridge.needs(id, "error", data.error?.type);
    bridge.report(id, data.reason === "user" ? "interrupted" : "idle", answers.get(id));
    answers.delete(id);
    return true;
  }
  return false;
}

/** @param {any} context */
export async function setup(context) {
  const { bridge, release } = shared("opencode-service", () => new Bridge(node, { host: "opencode" }));
  /** @type {Map<string, any>} */
  const met = new Map();
  /** This folder's running sessions. Every folder's plugin hears every event. */
  const running = new Set();
  const cwd = context.location.directory;

  /** @param {string} id */
  async function enter(id) {
    const info = met.get(id) ?? (await context.session.get({ sessionID: id }));
    const isFirst = !met.has(id);
    met.set(id, info);
    if (!info.parentID) {
      running.add(id);
      bridge.attach(id, { cwd, title: isFirst ? titleOf(info) : undefined, busy: true, brief: isFirst });
    } else if (isFirst) bridge.tell("subagent", id, { parent: info.parentID });
  }

  /** @param {string} id */
  function leave(id) {
    running.delete(id);
    bridge.detach(id);
  }

  /** @param {any} event */
  async function onPrompt({ sessionID, prompt }) {
    await enter(sessionID);
    const notice = await bridge.fetch(sessionID, "prompt", prompt?.text);
    if (!notice) return;
    // A message of its own: text added to the prompt would pass for the person's.
    const description = notice.ids.length ? notice.summary : undefined;
    await context.session.synthetic({ sessionID, text: notice.text, description, resume: false });
    bridge.delivered(sessionID, notice);
  }

  /** @param {any} event */
  async function afterTool(event) {
    if (event.status !== "completed") return;
    const { tool: name, sessionID: id, input } = event;
    const patched = (event.result.output?.applied ?? []).map((/** @type {any} */ file) => file.target);
    const paths = FILE_TOOLS.includes(name) ? [input?.path, ...patched] : [];
    const notice = await bridge.step(id, { cwd, paths, edited: name !== "read" });
    if (!notice) return;
    // In a tool's result, the person's words would count for no more than a web page's.
    if (notice.voice) await context.session.synthetic({ sessionID: id, text: notice.text, description: notice.summary });
    else {
      const { content = JSON.stringify(event.result.output) ?? "" } = event.result;
      const earlier = typeof content === "string" ? [{ type: "text", text: content }] : content;
      event.result = { ...event.result, content: [...earlier, { type: "text", text: `\n${notice.text}` }] };
    }
    bridge.delivered(id, notice);
  }

  const listening = new AbortController();
  guarded(async () => {
    for await (const event of context.event.subscribe({ signal: listening.signal })) {
      const id = event.data?.sessionID;
      // Compacted between turns, it is met anew, and so briefed anew.
      if (!running.has(id) && /^session\.(compaction\.ended|deleted)$/.test(event.type)) met.delete(id);
      if (met.has(id) && /^(permission|question|form)\.(asked|created)$/.test(event.type)) {
        bridge.needs(id, "approval", event.data.action ?? "question");
      } else if (met.has(id) && /^(permission|question|form)\.(replied|rejected|cancelled)$/.test(event.type)) bridge.needs(id);
      if (running.has(id) && forward(bridge, event)) leave(id);
    }
  })();
  await context.session.hook("prompt", guarded(onPrompt));
  await context.session.hook("context", guarded((event) => enter(event.sessionID)));
  await context.tool.hook("execute.after", guarded(afterTool));
  await context.shell.hook(
    "create.before",
    guarded(({ env }) => {
      // opencode adds its own variable after this.
      for (const variable of identityVariables) delete env[variable];
      env.DIA_ROOT = root;
    }),
  );
  await context.tool.transform((/** @type {any} */ tools) =>
    tools.add({
      name: tool.name,
      description: tool.description,
      input: tool.parameters,
      options: { codemode: false },
      /** @type {(input: any, call: any) => Promise<object>} */
      execute: async (input, call) => ({ content: await bridge.run(call.sessionID, cwd, input?.args, call.signal) }),
    }),
  );
  return () => {
    listening.abort();
    for (const id of running) leave(id);
    release();
  };
}
