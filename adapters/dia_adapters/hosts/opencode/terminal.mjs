// opencode 2's terminal side. It lives exactly as long as the person's TUI, so it alone wakes sessions.
import { randomUUID } from "node:crypto";
import { Bridge, guarded } from "../../plugins/client.mjs";
import { isSilenced, node } from "../../plugins/node.mjs";
import { titleOf } from "./v1.mjs";
import { forward } from "./v2.mjs";

// Nothing announces that the TUI shows another session.
const ROUTE_CHECK_MS = 500;

export default {
  id: "dia-terminal",
  /** @param {any} context */
  setup(context) {
    if (isSilenced()) return undefined;
    const wakes = new Map();
    const bridge = new Bridge(node, { host: "opencode" }, (sessionID, notice) => {
      const id = `msg_dia${randomUUID().replaceAll("-", "")}`;
      wakes.set(id, notice);
      if (notice.voice) return context.client.session.prompt({ sessionID, id, text: notice.text });
      return context.client.session.synthetic({ sessionID, id, text: notice.text, description: notice.summary });
    });

    const attachShown = guarded(() => {
      const { type, sessionID } = context.ui.router.current();
      const info = type === "session" && !bridge.sessions.has(sessionID) && context.data.session.get(sessionID);
      if (!info || info.parentID) return;
      const busy = context.data.session.status(sessionID) === "running";
      bridge.attach(sessionID, { cwd: info.location.directory, title: titleOf(info), busy });
    });

    const timer = setInterval(attachShown, ROUTE_CHECK_MS);
    const stopListening = context.data.listen(
      guarded(({ details: event }) => {
        if (event.type !== "session.deleted") attachShown();
        if (event.type === "session.inbox.delivered" && wakes.has(event.data.inboxID)) {
          bridge.woken(event.data.sessionID, wakes.get(event.data.inboxID));
          wakes.delete(event.data.inboxID);
        } else forward(bridge, event);
      }),
    );
    return () => {
      clearInterval(timer);
      stopListening();
      bridge.close();
    };
  },
};
