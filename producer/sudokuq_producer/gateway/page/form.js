// The form: its three ways to enter boards, and submitting them.
import { json } from "./api.js";
import { offerChoices, query, readRules, showChosen, showRules } from "./choices.js";
import { $, $$, say, warn, whileBusy } from "./dom.js";
import { Editor } from "./editor.js";
import { inputIsFor, openJob } from "./job.js";
import { recall, remember } from "./memory.js";
import { report } from "./words.js";

const EXAMPLE = "53..7....6..195....98....6.8...6...34..8.3..15...2...6.6....28....419..5....8..79";
const RULES = ["mode", "variant", "rules", "size", "box", "regions", "ignore"];
const LINK = /^\s*\S*(\?load=|fpuz)\S+\s*$/;
// Rules have one of these keys, and a puzzle has a grid of objects.
const RULES_AS_JSON = /^\s*\{(?![^]*"board)[^]*"(constraints|variants|box|regions|grid"\s*:\s*\[\s*\[\s*\{)/;
const form = $("#form");
const controls = form.elements;
const editor = new Editor($("#editor"), (text) => say($("#typing-error"), text));
const lasting = $$("#form [name], #one-based");
let edits = 0;
let shaping = null;

function showMode() {
  const mode = controls.mode.value;
  for (const part of $$("[data-modes]")) part.hidden = part.disabled = !part.dataset.modes.includes(mode);
  say($("#file-name"), $("#file").files[0]?.name ?? "Drop a file here, or choose one");
  $("#forget-givens").hidden = !controls.givens.value;
  showChosen();
}

function keep() {
  const values = lasting.map((control) => (/checkbox|radio/.test(control.type) ? control.checked : control.value));
  remember("form", { values, digits: editor.digits });
  remember("text", $("#text").value); // Apart, as it may be too long to keep.
}

function restore() {
  $("#text").value = recall("text") ?? "";
  const { values = [], digits = {} } = recall("form") ?? {};
  if (values.length !== lasting.length) return;
  lasting.forEach((control, at) => (control[typeof values[at] === "boolean" ? "checked" : "value"] = values[at]));
  editor.digits = digits;
}

async function shapeEditor() {
  const mine = (shaping = readRules());
  const { rules, error } = await mine;
  if (mine !== shaping) return;
  showRules(rules, error);
  if (!error?.isOutage) editor.shape(rules);
}

function edited(name) {
  edits += 1;
  inputIsFor("");
  say($("#form-error"), "");
  offerChoices("");
  showMode();
  keep();
  if (RULES.includes(name)) shapeEditor();
}

// Once a file has changed, one browser refuses to read it, and another sends it under its old length.
async function isUnchanged(file) {
  let length = 0;
  const counter = new WritableStream({ write: (bytes) => void (length += bytes.length) });
  return file.stream().pipeTo(counter).then(() => length === file.size, () => false);
}

async function chosenFile(control) {
  const [file] = control.files;
  if (!file) throw new Error("choose a file first");
  if (await isUnchanged(file)) return file;
  control.value = "";
  showMode();
  throw new Error(`the file ${file.name} has changed or moved since you chose it; choose it again`);
}

// Its name for the result, and the request's body.
async function input() {
  const mode = controls.mode.value;
  if (mode === "file") return chosenFile($("#file")).then((file) => [file.name, file]);
  if (mode === "paste") {
    if (!$("#text").value.trim()) throw new Error("paste some boards first");
    return ["Pasted text", new Blob([$("#text").value])];
  }
  await shapeEditor(); // The grid must have the size that its rules give.
  return ["Typed board", JSON.stringify({ boards: [editor.board] })];
}

async function submit(tell) {
  const editsAtStart = edits;
  tell("Sending…");
  inputIsFor("");
  say($("#form-error"), "");
  offerChoices("");
  try {
    const [name, boards] = await input();
    const puzzles = controls.givens.matches(":enabled") && controls.givens.value && (await chosenFile(controls.givens));
    if (puzzles?.size === 0) throw new Error(`the file ${puzzles.name} is empty`);
    const body = puzzles ? new Blob([boards, puzzles]) : boards;
    const headers = { "Content-Type": body instanceof Blob ? "application/octet-stream" : "application/json" };
    const onSent = (share) => tell(share < 1 ? `Sending… ${Math.floor(100 * share)}%` : "Reading…");
    const options = new URLSearchParams([...query(), ["metadata", JSON.stringify({ input: name })]]);
    if (puzzles) options.set("givens_length", puzzles.size);
    const { id } = await json(`jobs?${options}`, { method: "POST", body, headers, onSent });
    if (edits === editsAtStart) inputIsFor(id);
    history.pushState(null, "", `#job=${id}`);
    openJob(id);
  } catch (error) {
    say($("#rules-error"), ""); // It would only say the same.
    offerChoices(error.message);
    report($("#form-error"), error);
  }
}

function pasteOnGrid(event) {
  const text = event.clipboardData.getData("text");
  if (text.trim().length <= editor.size) return; // Up to a row is as if it were typed.
  event.preventDefault();
  if (LINK.test(text) || RULES_AS_JSON.test(text)) {
    controls.rules.value = text;
    edited("rules");
    return;
  }
  $("#text").value = text; // The gateway's readers know every layout; the grid need not.
  controls.mode.value = "paste";
  edited("mode");
  $("#text").focus();
}

function drag(event) {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.toggle("dragging", event.type === "dragover");
  if (event.type !== "drop") return;
  if (event.dataTransfer.files.length > 1) {
    warn($("#form-error"), "Drop one file at a time, or a zip of them");
    return;
  }
  $("#file").files = event.dataTransfer.files;
  controls.mode.value = "file";
  edited("mode");
  form.requestSubmit();
}

for (let size = 4; size <= 25; size += 1) controls.size.add(new Option(`${size}×${size}`, size));
restore();
showMode();
editor.shape({ size: Number(controls.size.value) || 9 });
shapeEditor();
form.addEventListener("input", ({ target }) => edited(target.name));
form.addEventListener("submit", (event) => {
  event.preventDefault();
  whileBusy($("#check"), submit);
});
$("#one-based").addEventListener("change", () => {
  keep();
  shapeEditor();
});
$("#editor").addEventListener("paste", pasteOnGrid);
for (const kind of ["dragover", "dragleave", "drop"]) addEventListener(kind, drag);
addEventListener("gateway-back", shapeEditor);
$("#clear").addEventListener("click", () => {
  editor.fill([]);
  edited();
});
$("#forget-givens").addEventListener("click", () => {
  controls.givens.value = "";
  controls.givens.focus();
  edited();
});
$("#example").addEventListener("click", () => {
  controls.size.value = controls.box.value = controls.regions.value = controls.rules.value = "";
  editor.shape({ size: 9, box: [3, 3] });
  editor.fill(EXAMPLE);
  edited("size");
});
