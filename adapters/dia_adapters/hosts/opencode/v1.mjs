// opencode 1 and its fork Kilo: one plugin, in the process that runs the sessions.
import { Bridge, guarded } from "../../plugins/client.mjs";
import { node, shared } from "../../plugins/node.mjs";
import { host, identityVariables, root, sessionVariable, tool } from "../../plugins/settings.mjs";

/** @typedef {import("../../plugins/client.mjs").Notice} Notice */

const FILE_TOOLS = ["read", "write", "edit", "apply_patch"];
const TURN_START_MS = 5000;
// The options whose value could be the word "run".
const WITH_TEXT = ["--prompt", "--agent", "--model", "-m", "--session", "-s"];

/**
 * The sessions of every folder, with what a wake has to repeat.
 * @type {Map<string, {client: any, info: any, answer?: string, isRunning?: boolean}>}
 */
const known = new Map();

/** @type {(id: string, notice: Notice, noReply?: boolean) => Promise<void>} */
async function send(id, { text, summary, voice }, noReply) {
  const { client, info } = /** @type {any} */ (known.get(id));
  // Without these, opencode leaves plan mode and drops the model's variant.
  const { agent, model } = info;
  const chosen = model && { model: { providerID: model.providerID, modelID: model.id }, variant: model.variant };
  const parts = [
    { type: "text", text: summary, ignored: true },
    { type: "text", text, synthetic: !voice },
  ];
  await client.session.promptAsync({ path: { id }, body: { agent, ...chosen, parts, noReply } });
}

/** @param {{client: any, directory: string}} context */
export async function server({ client, directory }) {
  // `opencode run` exits as soon as its session is idle.
  const isOneShot = process.argv.some((word, place, words) => word === "run" && !WITH_TEXT.includes(words[place - 1]));
  const { bridge, release } = shared(host, () => new Bridge(node, { host }, isOneShot ? undefined : send));

  /** @type {(info: any, busy: boolean) => void} */
  function meet(info, busy) {
    known.set(info.id, { client, info });
    if (info.parentID) bridge.tell("subagent", info.id, { parent: info.parentID });
    else bridge.attach(info.id, { cwd: info.directory ?? directory, title: titleOf(info), busy });
  }

  /** @param {string} id */
  function forget(id) {
    known.delete(id);
    bridge.detach(id);
  }

  /** @param {{type: string, properties: any}} event */
  function onEvent({ type, properties: { sessionID, info, status, error, part, permission } }) {
    const id = sessionID ?? part?.sessionID ?? info?.id;
    const session = known.get(id);
    if (type === "session.created" && !session) meet(info, false);
    else if (!session) return;
    else if (type === "session.deleted") forget(id);
    else if (type === "session.compacted") bridge.report(id, "compacted");
    else if (/^(permission|question)\.asked$/.test(type)) bridge.needs(id, "approval", permission ?? "question");
    else if (/^(permission|question)\.(replied|rejected)$/.test(type)) bridge.needs(id);
    else if (type === "session.error" && error?.name === "MessageAbortedError") bridge.report(id, "interrupted");
    else if (type === "session.error" && error?.name !== "ContextOverflowError") bridge.needs(id, "error", error?.name);
    else if (type === "message.part.updated" && part.type === "text" && part.time?.end) session.answer = part.text;
    else if (type === "message.updated" && info.error?.name === "MessageAbortedError" && session.isRunning) {
      bridge.report(id, "interrupted");
    } else if (type === "session.status") {
      session.isRunning = status.type !== "idle";
      bridge.report(id, session.isRunning ? "busy" : "idle", session.answer);
      if (!session.isRunning) session.answer = undefined;
    } else if (type === "session.updated") {
      session.info = info;
      bridge.retitle(id, titleOf(info));
    }
  }

  /** @type {(input: any, output: any) => Promise<void>} */
  async function onMessage({ sessionID: id }, { message, parts }) {
    // A resumed session sends no event.
    if (!known.has(id)) meet((await client.session.get({ path: { id } })).data, true);
    // A message that asks for no reply starts no turn.
    setTimeout(() => known.get(id)?.isRunning || bridge.report(id, "idle"), TURN_START_MS).unref();
    const sent = bridge.sessions.get(id)?.wake;
    if (sent && parts.some((/** @type {any} */ part) => part.text === sent.text)) return bridge.woken(id, sent);
    const typed = parts.find((/** @type {any} */ part) => !part.synthetic && !part.ignored);
    const notice = await (typed ? bridge.fetch(id, "prompt", typed.text) : bridge.step(id));
    if (!notice) return;
    const part = { id: `${parts.at(-1).id}dia`, sessionID: id, messageID: message.id };
    parts.push({ ...part, type: "text", text: notice.text, synthetic: true });
    bridge.delivered(id, notice);
  }

  /** @type {(input: any, output: any) => Promise<void>} */
  async function afterTool({ tool: name, sessionID: id, args }, result) {
    const patched = (result.metadata?.files ?? []).flatMap((/** @type {any} */ f) => [f.filePath, f.movePath]);
    const paths = FILE_TOOLS.includes(name) ? [args?.filePath, ...patched] : [];
    const notice = await bridge.step(id, { cwd: directory, paths, edited: name !== "read" });
    if (!notice) return;
    // In a tool's result, the person's words would count for no more than a web page's.
    // Kilo hides a later message from the running turn, unless it asks for a reply.
    if (notice.voice) await send(id, { ...notice, voice: false }, host !== "kilo");
    // An MCP tool's result is a list of contents.
    else if (Array.isArray(result.content)) result.content.push({ type: "text", text: notice.text });
    else result.output = `${result.output ?? ""}\n\n${notice.text}`;
    bridge.delivered(id, notice);
  }

  // With `dia resume`: opencode tells a plugin nothing of a reopened session, and ignores --prompt for one.
  const { DIA_RESUMED: resumed, DIA_RESUMED_PROMPT: text } = process.env;
  guarded(async () => {
    if (!resumed || isOneShot) return;
    delete process.env.DIA_RESUMED;
    meet((await client.session.get({ path: { id: resumed } })).data, Boolean(text));
    if (text) await send(resumed, { text, ids: [], summary: "dia: resumed", voice: false });
  })();

  return {
    event: guarded(({ event }) => onEvent(event)),
    "chat.message": guarded(onMessage),
    "tool.execute.after": guarded(afterTool),
    "shell.env": guarded(({ sessionID }, { env }) => {
      for (const variable of identityVariables) if (process.env[variable]) env[variable] = "";
      Object.assign(env, { DIA_ROOT: root, DIA_RESUMED: "" }, sessionID && { [sessionVariable]: sessionID });
    }),
    tool: {
      [tool.name]: {
        description: tool.description,
        args: tool.parameters.properties,
        /** @type {(input: any, context: any) => Promise<string>} */
        execute: (input, { sessionID, abort }) => bridge.run(sessionID, directory, input?.args, abort),
      },
    },
    dispose: guarded(() => {
      for (const [id, session] of known) if (session.client === client) forget(id);
      release();
    }),
  };
}

/** @type {(info: any) => string | undefined} */
export const titleOf = (info) => (/^New session - \d/.test(info.title ?? "") ? undefined : info.title);
