// One plugin for both lines of opencode: 1 calls `server`, and 2 calls `setup`.
import { isSilenced } from "../../plugins/node.mjs";
import { server } from "./v1.mjs";
import { setup } from "./v2.mjs";

export default {
  id: "dia",
  server: async (/** @type {any} */ context) => (isSilenced() ? {} : server(context)),
  // opencode 1 calls this too, with a context that has no hooks.
  setup: async (/** @type {any} */ context) => (isSilenced() || !context.session?.hook ? undefined : setup(context)),
};
