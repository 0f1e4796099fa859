// Preloaded into an official server: notes its process id, and all that it is sent.
const fs = require("node:fs");

if (process.argv[1].includes("mcp-server-")) {
  fs.writeFileSync("pid", String(process.pid));
  const emit = process.stdin.emit;
  process.stdin.emit = function (name, ...rest) {
    if (name === "data") fs.appendFileSync("received", rest[0]);
    return emit.call(this, name, ...rest);
  };
}
