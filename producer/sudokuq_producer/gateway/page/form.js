// The form: its three ways to enter boards, and submitting them.
import { json, refusal } from "./api.js";
import { offerChoices } from "./choices.js";
import { $, $$, say, showWork } from "./dom.js";
import { fileNames, readableFile, setFileName, takeFile } from "./files.js";
import { editor, fillInExample, followPuzzle, replaceDigits, reshape, typedBoard, undo } from "./grid.js";
import { openAddress } from "./job.js";
import { recall, remember } from "./memory.js";
import { checkAccepted, inputChanged, inputStamp } from "./origin.js";
import { bringAlong, controls, leaveUsed, leaveWaivers, markUsed, query, setValues, showSettings, turnTo, valuesOf } from "./settings.js";
import { explain } from "./words.js";

// Text that is pasted over an answer may be another answer to the same puzzle, so these stay.
const OF_THE_PUZZLE = ["rules", "box", "regions", "givens"];
const LINK = /^\s*\S*(\?load=|fpuz)\S+\s*$/;
// Rules have one of these keys, and a puzzle has a grid of objects.
const RULES_AS_JSON = /^\s*\{(?![^]*"board)[^]*"(constraints|variants|box|regions|grid"\s*:\s*\[\s*\[\s*\{)/;
const form = $("#form");
const lasting = $$("#form [name], #one-based");
let sending = null;
let drawnFor = null;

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

function show() {
  const mode = controls.mode.value;
  for (const part of $$("[data-modes]")) part.hidden = part.disabled = !part.dataset.modes.includes(mode);
  say($("#file-name"), fileNames.file || "Drop a file here, or choose one");
  showSettings();
  const rules = `${mode} ${query()}`;
  if (rules !== drawnFor) reshape();
  drawnFor = rules;
}

function showRefusal(error) {
  offerChoices(error?.choices);
  say($("#form-error"), error ? explain(error) : "");
  if (!error) return;
  if (explain(error) === $("#rules-error").textContent) say($("#rules-error"), "");
  $("#refusal").scrollIntoView({ block: "nearest" });
}

function stopSending() {
  sending?.abort();
  sending = null;
  showWork($("#check"), "");
}

// Every change of the input comes through here.
function edited() {
  const mode = controls.mode.value;
  turnTo(mode === "file" ? `file ${fileNames.file}` : mode);
  if (mode === "type") followPuzzle();
  stopSending();
  inputChanged();
  showRefusal(null);
  show();
  keep();
}

// Its name for the result, and the request's body.
async function input() {
  const mode = controls.mode.value;
  if (mode === "file") return [fileNames.file, await readableFile("file")];
  if (mode === "type") return ["Typed board", JSON.stringify({ boards: [await typedBoard()] })];
  if (!$("#text").value.trim()) throw refusal("paste some boards first");
  return ["Pasted text", new Blob([$("#text").value])];
}

async function send(signal) {
  const tell = (text) => signal.aborted || showWork($("#check"), text);
  tell("Sending…");
  const [name, boards] = await input();
  const puzzles = controls.givens.matches(":enabled") && fileNames.givens && (await readableFile("givens"));
  if (puzzles?.size === 0) throw refusal(`the file ${puzzles.name} is empty`);
  signal.throwIfAborted();
  markUsed();
  const body = puzzles ? new Blob([boards, puzzles]) : boards;
  const options = new URLSearchParams([...query(), ["keep_digits", true], ["metadata", JSON.stringify({ input: name })]]);
  if (puzzles) options.set("givens_length", puzzles.size);
  // With the key, a check that is sent again after an outage makes no second job.
  const headers = { "Content-Type": body instanceof Blob ? "application/octet-stream" : "application/json", "Idempotency-Key": inputStamp() };
  const onSent = (share) => tell(share < 1 ? `Sending… ${Math.floor(100 * share)}%` : "Reading…");
  return json(`jobs?${options}`, { method: "POST", body, headers, signal, onSent, onWait: () => tell("Waiting for the service…") });
}

async function submit(event) {
  event.preventDefault();
  if (sending) return;
  const { signal } = (sending = new AbortController());
  inputChanged(); // What is on show must not pass for the answer to this check.
  showRefusal(null);
  try {
    checkAccepted((await send(signal)).id);
    openAddress();
  } catch (error) {
    if (signal.aborted) return;
    showRefusal(error);
  }
  stopSending();
}

function pasteOnGrid(event) {
  const text = event.clipboardData.getData("text");
  if (editor.fitsARow(text)) return; // It is as if it were typed.
  event.preventDefault();
  if (LINK.test(text) || RULES_AS_JSON.test(text)) {
    controls.rules.value = text;
    edited();
    return;
  }
  $("#text").value = text; // The gateway's readers know every layout; the grid need not.
  controls.mode.value = "paste";
  const puzzle = Object.entries(valuesOf(OF_THE_PUZZLE)).filter(([, value]) => value);
  turnTo("paste");
  leaveUsed();
  setValues(Object.fromEntries(puzzle));
  edited();
  $("#text").focus();
}

function drag(event) {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.toggle("dragging", event.type === "dragover");
  if (event.type !== "drop") return;
  const { files, items } = event.dataTransfer;
  if (files.length !== 1 || [...items].some((item) => item.webkitGetAsEntry()?.isDirectory)) {
    showRefusal(refusal("drop one file, or a zip of several"));
  } else if (event.target === controls.givens) {
    takeFile("givens", files[0]);
    edited();
  } else {
    takeFile("file", files[0]);
    controls.mode.value = "file";
    edited();
    form.requestSubmit();
  }
}

function onInput({ target }) {
  if (target.type === "file" && target.files.length) {
    takeFile(target.id, target.files[0]);
    target.value = ""; // Or the browser would tell of no change when the same file is picked again.
  }
  if (target === controls.rules) leaveWaivers();
  if ($("#editor").contains(target)) markUsed();
  edited();
}

const EDITS = {
  "#clear": () => replaceDigits([]),
  "#example": fillInExample,
  "#undo": undo,
  "#left-behind button": bringAlong,
  "#forget-givens": () => {
    setFileName("givens", "");
    controls.givens.focus();
  },
};

for (let size = 4; size <= 25; size += 1) controls.size.add(new Option(`${size}×${size}`, size));
restore();
show();
form.addEventListener("input", onInput);
form.addEventListener("submit", submit);
$("#text").addEventListener("beforeinput", ({ target }) => {
  if (target.selectionEnd - target.selectionStart >= target.value.trim().length) leaveUsed(OF_THE_PUZZLE);
});
$("#one-based").addEventListener("change", () => {
  keep();
  editor.shape();
});
$("#editor").addEventListener("paste", pasteOnGrid);
for (const kind of ["dragover", "dragleave", "drop"]) addEventListener(kind, drag);
for (const [selector, edit] of Object.entries(EDITS)) {
  $(selector).addEventListener("click", () => {
    edit();
    edited();
  });
}
