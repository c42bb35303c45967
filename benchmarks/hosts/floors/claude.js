// The tool writes to a named pipe, and the other session's mod reads it. Mods cannot watch a folder.
export function register(on) {
  let pipe;
  on("session.start", async ($, event, next) => {
    const sends = await $.env.get("FLOOR_SENDS");
    const command = sends ? 'exec cat 1<>"$FLOOR"' : 'exec cat <>"$FLOOR"';
    pipe = await $.process.open({ argv: ["sh", "-c", command], env: { FLOOR: await $.env.get("FLOOR") } });
    (async () => {
      for (let piece; !(piece = await $.process.read({ token: pipe.token })).exit; ) $.prompt.submit({ text: piece.text });
    })();
    await $.tool.register({ name: "dia", description: "Send", isDeferred: false });
    return next(event);
  });
  on("tool.call", { tool: "mcp__dia__dia" }, async ($, event) => {
    await $.process.send({ token: pipe.token, text: event.args[1] });
    return { result: "Sent" };
  });
}
