// For plugins that run in Node or Bun.
import { spawn } from "node:child_process";
import { launcher } from "./settings.mjs";

/** @typedef {import("./client.mjs").Bridge} Bridge */

export const isSilenced = () => process.env.DIA_MSG === "0";

/** @type {import("./client.mjs").Runtime} */
export const node = {
  facts: { pid: process.pid, tmux: process.env.TMUX, pane: process.env.TMUX_PANE },

  after(ms, then, isAwaited) {
    const timer = setTimeout(then, ms);
    // A one-shot host must be free to exit, but not while its turn waits for this.
    if (!isAwaited) timer.unref();
    return () => clearTimeout(timer);
  },

  open(onText, onExit) {
    /** @type {any} */
    let child;
    new Promise((ended) => {
      child = spawn(launcher, ["serve", "--stdio"], { cwd: "/", stdio: ["pipe", "pipe", "ignore"] });
      child.on("error", ended).on("close", ended);
      child.stdin.on("error", () => {});
      child.stdout.setEncoding("utf8").on("data", onText);
      for (const handle of [child, child.stdin, child.stdout]) handle.unref?.();
    }).then(onExit, onExit);
    return { write: (text) => child?.stdin?.write(text), end: () => child?.stdin?.end() };
  },
};

/**
 * A host process may load a plugin once for each folder. They share one bridge.
 * @type {(key: string, make: () => Bridge) => {bridge: Bridge, release: () => void}}
 */
export function shared(key, make) {
  const slots = /** @type {any} */ (globalThis);
  const name = Symbol.for(`dia.${key}`);
  const slot = (slots[name] ??= { bridge: make(), users: 0 });
  slot.users += 1;
  const release = () => {
    if (--slot.users > 0) return;
    delete slots[name];
    slot.bridge.close();
  };
  return { bridge: slot.bridge, release };
}
