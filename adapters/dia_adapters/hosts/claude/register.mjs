// Claude Code: a mod, which runs inside the host and reaches the world only through `$`.
import { Bridge, guarded } from "../../plugins/client.mjs";
import { fixedWake, launcher, tool } from "../../plugins/settings.mjs";

/** @typedef {import("../../plugins/client.mjs").Notice} Notice */
/** @typedef {($: any, event: any, next: any) => any} Hook */

const TOOL = "mcp__dia__dia";
const PERSONS_PROMPTS = ["composer", "bridge", "sdk"];
const EDIT_TOOLS = ["Edit", "Write", "NotebookEdit"];
const TITLE_MS = [1500, 10_000];

/** @type {(result: any, key: string, notice: Notice) => any} */
const withText = (result, key, { text }) => ({ ...result, [key]: [...(result?.[key] ?? []), text] });

/** @param {{(event: string, hook: Hook): void, (event: string, filter: object, hook: Hook): void}} on */
export function register(on) {
  /** @type {Bridge | undefined} */
  let bridge;
  let [session, cwd, clearedSession, askedAbout, typedAhead, isOneShot] = ["", "", "", "", "", false];
  const subagents = new Set();

  /** @type {(agent?: string) => string} */
  function actor(agent) {
    if (agent && !subagents.has(agent)) {
      subagents.add(agent);
      bridge?.tell("subagent", agent, { parent: session, shares_shell: true });
    }
    return agent ?? session;
  }

  /** @type {(id: string, facts: {title?: string, replaces?: string}) => void} */
  function enter(id, facts) {
    // A branch of the conversation takes its terminal over without ending the original.
    if (id !== session && !facts.replaces && bridge?.sessions.has(session)) bridge.detach(session);
    session = id;
    bridge?.attach(id, { cwd, ...facts });
    bridge?.retitle(id, facts.title);
  }

  /**
   * Esc before the model's first answer takes a prompt back, and this notice with it.
   * @type {Notice | undefined}
   */
  let unanswered;
  /** @param {boolean} isKept */
  function settle(isKept) {
    if (unanswered) isKept ? bridge?.delivered(session, unanswered) : bridge?.lost(session, unanswered);
    unanswered = undefined;
  }

  on("session.start", async ($, event, next) => {
    if ((await $.env.get("DIA_MSG")) === "0" || !(await $.fs.exists(launcher))) return next(event);
    const facts = { tmux: await $.env.get("TMUX"), pane: await $.env.get("TMUX_PANE") };
    /** @type {import("../../plugins/client.mjs").Runtime["open"]} */
    const open = (onText, onExit) => {
      const opened = $.process.open({ argv: [launcher, "serve", "--stdio"], cwd: "/" });
      const listen = async (/** @type {any} */ { token }) => {
        for (let piece; !(piece = await $.process.read({ token })).exit; ) {
          if (piece.stream === "stdout") onText(piece.text);
        }
        await $.process.close({ token });
      };
      opened.then(listen).then(onExit, onExit);
      // Each write waits for the last, or they could overtake each other.
      let written = opened;
      const inTurn = (/** @type {(token: any) => any} */ act) => {
        written = written.then(async (/** @type {any} */ child) => (await act(child.token), child)).catch(() => opened.catch(() => {}));
      };
      return {
        write: (text) => inTurn((token) => $.process.send({ token, text })),
        end: () => inTurn((token) => $.process.end({ token })),
      };
    };
    /** @type {import("../../plugins/client.mjs").Runtime["after"]} */
    const after = (ms, then) => {
      const timer = $.clock.after(ms, then);
      return () => timer.cancel();
    };
    // The prompt stands in the user's place, so a peer's mail goes beside it, as context.
    const wake = async (/** @type {string} */ _, /** @type {Notice} */ { voice, text, summary }) => {
      const entered = await $.prompt.submit(voice ? { text, asUser: true } : { text: fixedWake, wait: false });
      if (entered.drop) throw new Error(entered.drop);
      if (!voice) $.ui.log(summary.replace("dia: ", ""));
    };
    [cwd, isOneShot] = [event.cwd, !event.isInteractive];
    // After Esc, Claude Code refuses a plugin's prompts until the person has typed one.
    bridge = new Bridge({ open, after, facts }, { host: "claude", deaf_when_paused: true }, isOneShot ? undefined : wake);
    enter(await $.session.id(), {});
    await $.tool.register({ name: tool.name, description: tool.description, inputSchema: tool.parameters, isDeferred: false });
    return next(event);
  });

  on("classic.SessionStart", ($, event, next) => {
    cwd = event.cwd;
    if (event.source === "compact") bridge?.report(session, "compacted");
    else enter(event.session_id, { title: event.session_title, replaces: clearedSession || undefined });
    clearedSession = "";
    return next(event);
  });

  on("session.end", ($, event, next) => {
    // The person takes what follows /clear for the same agent.
    if (event.reason === "clear") clearedSession = session;
    else bridge?.detach(session);
    return next(event);
  });

  on("prompt.submit", async ($, event, next) => {
    const isPersons = PERSONS_PROMPTS.includes(event.origin.kind);
    // A prompt that is typed during a turn may be taken back before any model reads it.
    if (isPersons && event.turnId) typedAhead = event.text;
    if (!isPersons || event.turnId) return next(event);
    settle(false);
    const notice = (unanswered = await bridge?.fetch(session, "prompt", event.text));
    const entered = await next(notice ? withText(event, "context", notice) : event);
    if (entered.drop) (settle(false), bridge?.report(session, "idle"));
    return entered;
  });

  // A mod does not hear its own prompts in `prompt.submit`.
  on("classic.UserPromptSubmit", async ($, event, next) => {
    const id = session;
    cwd = event.cwd;
    bridge?.retitle(id, event.session_title);
    // The title that Claude Code makes up comes a moment later, and is only in the transcript.
    const findTitle = async () => {
      const { stdout } = await $.process.run(["grep", "-m1", '^{"type":"ai-title"', event.transcript_path]);
      if (stdout && !bridge?.sessions.get(id)?.title) bridge?.retitle(id, JSON.parse(stdout).aiTitle);
    };
    if (!isOneShot && !bridge?.sessions.get(id)?.title) for (const ms of TITLE_MS) $.clock.after(ms, guarded(findTitle));
    const sent = bridge?.sessions.get(session)?.wake;
    if (!sent || event.prompt !== (sent.voice ? sent.text : fixedWake)) return next(event);
    const notice = sent.voice ? await bridge?.fetch(session, "prompt", sent.text) : sent;
    const result = await next(event);
    if (notice) bridge?.woken(session, notice);
    return notice ? withText(result, "additionalContext", notice) : result;
  });

  on("turn.start", async ($, event, next) => {
    if (event.agentId) actor(event.agentId);
    else if (typedAhead && event.text.includes(typedAhead)) {
      typedAhead = "";
      const notice = await bridge?.fetch(session, "prompt", event.text);
      if (notice) {
        await $.session.append({ message: { type: "user", content: [{ type: "text", text: notice.text }] } });
        bridge?.delivered(session, notice);
      }
    } else bridge?.report(session, "busy");
    return next(event);
  });

  on("tool.call", { tool: TOOL }, async ($, event, next) => {
    settle(true);
    const folder = event.agentId ? await $.session.cwd() : cwd;
    return { result: await bridge?.run(actor(event.agentId), folder, event.args, next.signal) };
  });

  on("classic.PostToolBatch", async ($, event, next) => {
    askedAbout = "";
    settle(true);
    if (!event.agent_id) cwd = event.cwd;
    const calls = event.tool_calls.filter((/** @type {any} */ call) => ["Read", ...EDIT_TOOLS].includes(call.tool_name));
    /** @type {Notice[]} */
    const notices = [];
    for (const edited of calls.length ? new Set(calls.map((/** @type {any} */ call) => call.tool_name !== "Read")) : [false]) {
      const inputs = calls.filter((/** @type {any} */ call) => (call.tool_name !== "Read") === edited);
      const paths = inputs.map((/** @type {any} */ { tool_input: input }) => input?.file_path ?? input?.notebook_path);
      const notice = await bridge?.step(actor(event.agent_id), { cwd: event.cwd, paths, edited });
      if (notice) notices.push(notice);
    }
    const result = await next(event);
    for (const notice of notices) bridge?.delivered(session, notice);
    return notices.reduce((sum, notice) => withText(sum, "additionalContext", notice), result);
  });

  on("classic.Stop", async ($, event, next) => {
    settle(true);
    // A session that can be woken just goes idle, and Claude Code's cap on longer turns never applies.
    const notice = isOneShot && (await bridge?.fetch(session, "turn_ending", event.last_assistant_message));
    if (!notice) return next(event);
    bridge?.delivered(session, notice);
    return withText(await next(event), "additionalContext", notice);
  });

  on("classic.PermissionRequest", ($, event, next) => {
    askedAbout = event.tool_name;
    settle(true);
    return next(event);
  });

  on("session.state", ($, event, next) => {
    const isAsking = event.status === "waiting" && event.waitingFor !== "dialog open";
    if (isAsking) bridge?.needs(session, "approval", askedAbout || event.waitingFor);
    else if (event.status === "busy") bridge?.needs(session);
    return next(event);
  });

  on("classic.StopFailure", ($, event, next) => {
    if (!event.agent_id) bridge?.needs(session, "error", event.error);
    return next(event);
  });

  on("turn.complete", ($, event, next) => {
    if (event.agentId) {
      subagents.delete(event.agentId);
      bridge?.detach(event.agentId);
    } else {
      // Esc at a permission prompt ends the turn without counting as an abort.
      const isStopped = event.isAborted || (askedAbout && event.reason === "answer");
      settle(!event.isAborted);
      bridge?.report(session, isStopped ? "interrupted" : "idle", event.answer);
      askedAbout = "";
    }
    return next(event);
  });
}
