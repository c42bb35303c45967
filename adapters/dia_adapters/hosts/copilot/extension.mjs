// Copilot's extension wakes the session, and reports what no hook does. With hooks or a tool it would need approval.
import { Bridge, guarded } from "../../plugins/client.mjs";
import { isSilenced, node } from "../../plugins/node.mjs";
import { host } from "../../plugins/settings.mjs";

/** @param {any} session */
export function watch(session) {
  if (isSilenced()) return;
  const id = session.sessionId;
  /** @type {Bridge} */
  const bridge = new Bridge(node, { host, tool: "dia-dia", fixed: true }, async (_, { text, summary, voice }) => {
    // Copilot may be stopped while this process runs on, and the wake is not lost for that.
    const state = /** @type {any} */ (bridge.sessions.get(id));
    state.busy = true;
    await session.send({ prompt: text, ...(!voice && { source: "system" }) }).finally(() => (state.busy = false));
    if (!voice) await guarded(() => session.log(summary || "dia: mail from a peer"))();
  });
  bridge.attach(id, { cwd: process.cwd() });
  session.on(
    guarded(({ type, data, agentId }) => {
      const wake = bridge.sessions.get(id)?.wake;
      if (agentId) return;
      if (type === "user.message" && wake && data.content === wake.text) bridge.delivered(id, wake);
      else if (type === "abort") bridge.tell("interrupted", id);
      else if (type === "permission.completed") bridge.needs(id);
      else if (type === "session.title_changed") bridge.retitle(id, data.title);
    }),
  );
}
