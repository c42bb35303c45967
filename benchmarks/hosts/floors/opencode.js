// The tool for both lines, and opencode 1's wake.
import { readFileSync, renameSync, watch, writeFileSync } from "node:fs";

const folder = process.env.FLOOR;
const properties = { args: { type: "array", items: { type: "string" } } };

async function send({ args }) {
  writeFileSync(`${folder}.draft`, JSON.stringify(args));
  renameSync(`${folder}.draft`, `${folder}/${Math.random()}`);
  return "Sent";
}

export default {
  id: "floor",
  async server({ client }) {
    if (!process.env.FLOOR_SENDS) {
      watch(folder, (_, name) => {
        const [id, text] = JSON.parse(readFileSync(`${folder}/${name}`, "utf8"));
        client.session.promptAsync({ path: { id }, body: { parts: [{ type: "text", text, synthetic: true }] } });
      });
    }
    return { tool: { dia: { description: "Send", args: properties, execute: send } } };
  },
  async setup(context) {
    const tool = { name: "dia", description: "Send", input: { type: "object", properties }, options: { codemode: false } };
    await context.tool?.transform((tools) => tools.add({ ...tool, execute: async (input) => ({ content: await send(input) }) }));
  },
};
