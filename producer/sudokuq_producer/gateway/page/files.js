// The files that were chosen: the boards, and the puzzles that go with them.
import { refusal } from "./api.js";
import { recall, remember } from "./memory.js";

// By the id of each control. A reload keeps the names, so that a file is never left out in silence.
export const fileNames = recall("files") ?? { file: "", givens: "" };
const held = new Map();

export function setFileName(id, name) {
  fileNames[id] = name;
  remember("files", fileNames);
}

export function takeFile(id, file) {
  held.set(`${id} ${file.name}`, file);
  setFileName(id, file.name);
}

// Once a file has changed, one browser refuses to read it, and another sends it under its old length.
async function isUnchanged(file) {
  let length = 0;
  const counter = new WritableStream({ write: (bytes) => void (length += bytes.length) });
  return file.stream().pipeTo(counter).then(() => length === file.size, () => false);
}

export async function readableFile(id) {
  const name = fileNames[id];
  const file = held.get(`${id} ${name}`);
  if (!file) throw refusal(name ? `choose ${name} again, as no file outlasts a reload` : "choose a file first");
  if (await isUnchanged(file)) return file;
  throw refusal(`the file ${name} has changed or moved since you chose it; choose it again`);
}
