import { readFileSync, watch } from "node:fs";

export default {
  id: "floor-terminal",
  setup({ client }) {
    if (process.env.FLOOR_SENDS) return undefined;
    const watcher = watch(process.env.FLOOR, (_, name) => {
      const [id, text] = JSON.parse(readFileSync(`${process.env.FLOOR}/${name}`, "utf8"));
      client.session.synthetic({ sessionID: id, text });
    });
    return () => watcher.close();
  },
};
