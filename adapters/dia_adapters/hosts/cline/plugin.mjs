// Cline: one plugin for each session, in its terminal's process or in the hub.
import { fstatSync, openSync, readSync, watch } from "node:fs";
import { Bridge, guarded } from "../../plugins/client.mjs";
import { isSilenced, node } from "../../plugins/node.mjs";
import { host, identityVariables, root, sessionVariable, tool } from "../../plugins/settings.mjs";

const PRIMER = "dia: you are ";

/** @type {Bridge | undefined} */
let bridge;
let [id, cwd] = ["", ""];
/** What was added to one request only. The next notice takes it into the conversation. */
let unsaved = "";

/** @type {(snapshot: any) => string} */
function actorOf({ parentAgentId, agentId } = {}) {
  if (!parentAgentId) return id;
  bridge?.tell("subagent", `${id}.${agentId}`, { parent: id });
  return `${id}.${agentId}`;
}

/** @param {import("../../plugins/client.mjs").Notice | undefined} notice */
function asContext(notice) {
  if (notice) bridge?.delivered(id, notice);
  const appendContext = [unsaved, notice?.text].filter(Boolean).join("\n");
  unsaved = "";
  return appendContext ? { appendContext } : undefined;
}

/** Cline's hub keeps a session after its terminal has quit, and says so only in its log. */
function followHub() {
  const log = new URL("../../../data/logs/hub-daemon.log", import.meta.url);
  const file = openSync(log, "r");
  let offset = fstatSync(file).size;
  const look = guarded(() => {
    const news = Buffer.alloc(Math.max(0, fstatSync(file).size - offset));
    readSync(file, news, 0, news.length, offset);
    offset += news.lastIndexOf("\n") + 1;
    const isQuit = (/** @type {string} */ line) => line.includes('"session.detach"') && line.includes(`"${id}"`);
    if (String(news).split("\n").some(isQuit)) bridge?.detach(id);
  });
  return watch(log, { persistent: false }, look).on("error", () => {});
}

/** @type {(api: any, context: any) => void} */
function setup(api, context) {
  // It is also set up without a session, only to be listed.
  if (isSilenced() || !context.session?.sessionId) return;
  [id, cwd] = [context.session.sessionId, context.workspaceInfo?.rootPath ?? process.cwd()];
  /** @type {(id: string, notice: {text: string}) => void} */
  const wake = (sessionId, { text }) => context.emitEvent("queue_message", { sessionId, prompt: text });
  const own = (bridge = new Bridge(node, { host, fixed: true }, wake));
  own.attach(id, { cwd });
  const following = guarded(followHub)();
  context.onDispose(async () => (own.close(), (await following)?.close()));
  api.registerTool({
    name: tool.name,
    description: tool.description,
    inputSchema: tool.parameters,
    // A wait may be long, and after a minute Cline would otherwise stop all of the session's plugins.
    timeoutMs: 2 ** 31 - 1,
    /** @type {(input: any, call: any) => Promise<string>} */
    execute: (input, call) => own.run(actorOf(call.snapshot), call.cwd ?? cwd, input?.args, call.signal),
  });
}

const hooks = {
  beforeRun: guarded(async ({ snapshot }) => {
    if (snapshot.parentAgentId) return undefined;
    bridge?.attach(id, { cwd, busy: true });
    const said = snapshot.messages.at(-1).content.find((/** @type {any} */ part) => part.type === "text")?.text;
    return asContext(await bridge?.fetch(id, "prompt", said?.replace(/^<user_input[^>]*>|<\/user_input>$/g, "")));
  }),

  // Only the absence of the primer tells of compaction.
  beforeModel: guarded(async ({ snapshot, request: { messages } }) => {
    if (!bridge || snapshot.parentAgentId || JSON.stringify(messages).includes(PRIMER)) return undefined;
    bridge.report(id, "compacted");
    unsaved = asContext(await bridge.step(id))?.appendContext ?? "";
    const added = { id: "dia", role: "user", content: [{ type: "text", text: unsaved }], createdAt: Date.now() };
    return unsaved ? { messages: [...messages, added] } : undefined;
  }),

  // Its shell has no id, and may have another session's.
  beforeTool: guarded(({ snapshot, toolCall, input }) => {
    if (!bridge || toolCall.toolName !== "run_commands") return undefined;
    const inherited = identityVariables.filter((name) => process.env[name]).map((name) => `${name}=`);
    const variables = [...inherited, `DIA_ROOT=${root}`, `${sessionVariable}=${actorOf(snapshot)}`];
    const quoted = variables.map((text) => `'${text.replaceAll("'", "'\\''")}'`).join(" ");
    /** @param {any} given a line for the shell, or a program and its arguments */
    function named(given) {
      const line = given.command ?? given;
      // The person sees the changed command, so others are left alone where that is safe.
      if (!inherited.length && !/\bdia\b/.test(line)) return given;
      return given.args ? { command: "env", args: [...variables, line, ...given.args] } : `export ${quoted}; ${line}`;
    }
    return { input: { ...input, commands: [input.commands].flat().map(named) } };
  }),

  afterTool: guarded(async ({ snapshot, toolCall: { toolName }, input }) => {
    const edited = toolName === "editor";
    const read = toolName === "read_files" ? (input.files ?? []) : [];
    const paths = edited ? [input.path] : read.map((/** @type {any} */ file) => file.path);
    const notice = await bridge?.step(actorOf(snapshot), { cwd, paths, edited });
    return snapshot.parentAgentId ? notice && { appendContext: notice.text } : asContext(notice);
  }),

  afterRun: guarded(({ snapshot, result: { status, outputText } }) => {
    if (snapshot.parentAgentId) return;
    if (status === "failed") bridge?.needs(id, "error", "API error");
    bridge?.report(id, status === "aborted" ? "interrupted" : "idle", outputText);
  }),
};

export const plugin = { name: "dia", manifest: { capabilities: ["tools", "hooks"] }, setup, hooks };
