// The typed board in the form: its shape under the rules, and replacing its digits without losing them.
import { json } from "./api.js";
import { $, say } from "./dom.js";
import { Editor } from "./editor.js";
import { recall, remember } from "./memory.js";
import { controls, leaveUsed, query, setValues, valuesOf } from "./settings.js";
import { describeRules, explain, notChecked } from "./words.js";

const EXAMPLE = "53..7....6..195....98....6.8...6...34..8.3..15...2...6.6....28....419..5....8..79";
const CLASSIC = { size: "", box: "", regions: "", rules: "" };
export const editor = new Editor($("#editor"), (text) => say($("#typing-error"), text), keepForUndo);
// The grid before each change, the latest last: its digits, and the settings that changed with them.
const replaced = [];
let reading = null;
let shaping = null;

const plainRules = () => ({ size: Number(controls.size.value) || 9 });
const hasPuzzle = () => /load=|fpuz|"grid"/.test(controls.rules.value);

function show(rules, error) {
  const more = [rules.unchecked?.length && notChecked(rules.unchecked), hasPuzzle() && "Of the puzzle's digits, only its clues are filled in."];
  say($("#rules-in-force"), error ? "" : [`${describeRules(rules)}.`, ...more].filter(Boolean).join(" "));
  // Other boards may bring a size that these rules fit.
  say($("#rules-error"), error && controls.mode.value === "type" ? explain(error) : "");
  editor.shape(rules);
}

// The gateway reads the rules, so that what is drawn is what it checks.
export function reshape() {
  reading?.abort();
  const { signal } = (reading = new AbortController());
  if (!editor.size) editor.shape(plainRules());
  shaping = json(`page/rules?${query()}`, { signal }).then(show, (error) => signal.aborted || show(plainRules(), error));
}

// It must have the size that its rules give.
export const typedBoard = () => shaping.then(() => editor.board);

function keepForUndo(before = {}, label = "Undo") {
  replaced.push({ digits: editor.digits, before, label });
  say($("#undo"), label);
}

export function replaceDigits(values, settings = {}, label) {
  const before = valuesOf(Object.keys(settings));
  if ([editor.digits, before].flatMap(Object.values).some(Boolean)) keepForUndo(before, label);
  setValues(settings);
  editor.fill(values);
}

// A new puzzle starts from its own clues, and with nothing waived.
export function followPuzzle() {
  if (hasPuzzle() && controls.rules.value !== recall("typed-under")) {
    leaveUsed(["rules"]);
    replaceDigits([], {}, "Undo clearing");
  }
  remember("typed-under", controls.rules.value);
}

export function fillInExample() {
  editor.shape({ size: 9, box: [3, 3] });
  replaceDigits(EXAMPLE, CLASSIC);
}

export function undo() {
  const { digits, before } = replaced.pop();
  setValues(before);
  remember("typed-under", controls.rules.value);
  editor.digits = digits;
  editor.shape();
  say($("#undo"), replaced.at(-1)?.label ?? "");
  if (!replaced.length) $("#clear").focus();
}
