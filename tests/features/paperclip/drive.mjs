// Calls one member of an adapter as Paperclip's server would: `node drive.mjs MODULE MEMBER < arguments.json`.
// SIGINT cancels the run.

import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const [path, member] = process.argv.slice(2);
const module = await import(pathToFileURL(path).href);
const adapter = module.createServerAdapter?.() ?? module;
const args = JSON.parse(readFileSync(0, "utf8"));
const logs = { stdout: "", stderr: "" };
if (member === "execute") {
  const cancel = new AbortController();
  process.on("SIGINT", () => cancel.abort());
  Object.assign(args[0], { signal: cancel.signal, onLog: async (stream, chunk) => void (logs[stream] += chunk) });
}
const result = await member.split(".").reduce((value, key) => value[key], adapter)(...args);

// As Paperclip's page loads it: the source as a function's body.
const parser = { exports: {} };
new Function("module", readFileSync(new URL("../../../adapters/paperclip/ui-parser.cjs", import.meta.url), "utf8"))(parser);
const transcript = logs.stdout.split("\n").flatMap((line) => parser.exports.parseStdoutLine(line, "now"));
console.log(JSON.stringify({ result, transcript, ...logs }));
