import { readFileSync, watch } from "node:fs";

export default {
  id: "floor",
  async server({ client }) {
    watch(process.env.FLOOR, (_, name) => {
      const { id, text } = JSON.parse(readFileSync(`${process.env.FLOOR}/${name}`, "utf8"));
      client.session.promptAsync({ path: { id }, body: { parts: [{ type: "text", text, synthetic: true }] } });
    });
    return {};
  },
};
