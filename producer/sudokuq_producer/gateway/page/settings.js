// The form's settings, and which input they belong to.
//
// A setting that was used with one input stays behind when another comes, and returns with its own.
// One that has not been used yet was meant for what comes. Ticks are in plain view, and hold for all.
import { $, $$, say } from "./dom.js";
import { fileNames, setFileName } from "./files.js";
import { recall, remember } from "./memory.js";
import { labelOf } from "./words.js";

export const controls = $("#form").elements;
const SETTINGS = $$("#form :is([name]:not([type=checkbox], [type=radio]), #givens)").map(({ name, id }) => name || id);
// "Not a rule" has a name on each line, so this stands for a line break within a name.
export const LINE_BREAK = "↵";
// The input in hand; its settings as they were used; those of other inputs; those last left behind.
let { input, used, parked } = recall("settings") ?? { input: "type", used: {}, parked: {} };
let left = {};
// Whether the input in hand has been used, so that what it did not get is no longer news.
let isUsed = false;

const valueOf = (name) => fileNames[name] ?? controls[name].value;
const isSet = (name) => Boolean(valueOf(name)) && controls[name].matches(":enabled");
export const valuesOf = (names) => Object.fromEntries(names.map((name) => [name, valueOf(name)]));

export function setValues(values) {
  for (const [name, value] of Object.entries(values)) {
    if (name in fileNames) setFileName(name, value);
    else controls[name].value = value;
  }
}

// Those that the present way of entering boards has no use for are disabled, and so left out.
export function query() {
  const names = (lines) => lines.split(/\r?\n/).map((line) => line.replaceAll(LINE_BREAK, "\n"));
  const each = ([name, value]) => (name === "ignore" ? names(value) : [value]).map((text) => [name, text]);
  return new URLSearchParams([...new FormData($("#form"))].flatMap(each).filter(([name, value]) => value.trim() && name !== "mode"));
}

export function markUsed() {
  [used, isUsed] = [valuesOf(SETTINGS.filter(isSet)), true];
  remember("settings", { input, used, parked });
}

// The input in hand has been replaced. Gives what stays behind.
export function leaveUsed(but = []) {
  const names = Object.keys(used).filter((name) => used[name] === valueOf(name) && !but.includes(name));
  const values = valuesOf(names);
  if (isUsed || names.length) left = { ...values };
  isUsed = false;
  for (const name of names) setValues({ [name]: "" });
  used = Object.fromEntries(Object.entries(used).filter(([name]) => but.includes(name)));
  return values;
}

// What was no rule of one puzzle may be a rule of the next.
export const leaveWaivers = () => used.ignore && leaveUsed(SETTINGS.filter((name) => name !== "ignore"));

export function turnTo(next) {
  if (next === input) return;
  parked[input] = leaveUsed();
  input = next;
  used = Object.fromEntries(Object.entries(parked[input] ?? {}).filter(([name]) => !valueOf(name)));
  setValues(used);
  remember("settings", { input, used, parked });
}

const missed = () => Object.keys(left).filter((name) => controls[name].matches(":enabled"));

export function bringAlong() {
  for (const name of missed()) setValues({ [name]: left[name] });
}

export function showSettings() {
  for (const name of Object.keys(left).filter(valueOf)) delete left[name];
  const worded = (control) => {
    const { type, value, id } = control;
    const text = type === "checkbox" ? "" : fileNames[id] ?? control.selectedOptions?.[0].text ?? (value.length <= 20 && value);
    return labelOf(control) + (text ? `: ${text}` : "");
  };
  const chosen = $$("#more :is([name], #givens)").filter(({ name, id }) => (name ? query().has(name) : isSet(id)));
  say($("#chosen"), chosen.length ? `In force: ${chosen.map(worded).join("; ")}` : "");
  $("#forget-givens").hidden = !fileNames.givens;
  $("#left-behind").hidden = !missed().length;
  $("#left-behind span").textContent = `Not carried over: ${missed().map((name) => `“${labelOf(controls[name])}”`).join(", ")}.`;
}
