import { readFileSync, watch } from "node:fs";

export const name = "floor";
export const inject = ["agents"];

export function apply({ agents }) {
  watch(process.env.FLOOR, (_, file) => {
    const { id, text } = JSON.parse(readFileSync(`${process.env.FLOOR}/${file}`, "utf8"));
    const source = { kind: "plugin:floor", form: "notice", summary: "floor" };
    agents.get(id).steer({ id: file, role: "user", content: [{ type: "text", text }], source });
  });
}
