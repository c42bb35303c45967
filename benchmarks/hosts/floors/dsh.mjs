import { readFileSync, renameSync, watch, writeFileSync } from "node:fs";

const folder = process.env.FLOOR;

export const name = "floor";
export const inject = ["agents", "tools"];

export function apply({ agents, tools }) {
  watch(folder, (_, file) => {
    const [id, text] = JSON.parse(readFileSync(`${folder}/${file}`, "utf8"));
    const source = { kind: "plugin:floor", form: "notice", summary: "floor" };
    agents.get(id).steer({ id: file, role: "user", content: [{ type: "text", text }], source });
  });
  tools.register({
    name: "dia",
    description: "Send",
    parameters: { type: "object" },
    output: { schema: { type: "string" }, render: (_, text) => [{ type: "text", text }] },
    async execute({ args }) {
      writeFileSync(`${folder}.draft`, JSON.stringify(args));
      renameSync(`${folder}.draft`, `${folder}/${Math.random()}`);
      return "Sent";
    },
  });
}
