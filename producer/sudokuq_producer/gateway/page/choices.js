// The rules and options in the form: keeping them in view, and offering those that a refusal names.
import { json } from "./api.js";
import { $, $$, element, say } from "./dom.js";
import { controlOf, describeRules, labelOf, notChecked, report } from "./words.js";

const form = $("#form");
const controls = form.elements;
const FIELD_LIST = /(?:hold boards \(|among |its fields are )((?:(?:'[^']*'|"[^"]*"|\d+)(?:, )?)+)/;

// Those that the present way of entering boards has no use for are disabled, and so left out.
export function query() {
  const each = ([name, value]) => (name === "ignore" ? value.split(/\r?\n/) : [value]).map((text) => [name, text]);
  return new URLSearchParams([...new FormData(form)].flatMap(each).filter(([name, value]) => value.trim() && name !== "mode"));
}

export function showChosen() {
  const chosen = $$("#more [name]").filter((control) => query().has(control.name));
  const isShort = ({ type, value }) => type !== "checkbox" && value.length <= 20;
  const words = chosen.map((control) => labelOf(control) + (isShort(control) ? `: ${control.value}` : ""));
  if (controls.givens.matches(":enabled")) words.push(...[...controls.givens.files].map(({ name }) => `${labelOf(controls.givens)}: ${name}`));
  say($("#chosen"), words.length ? `In force: ${words.join("; ")}` : "");
}

// The gateway reads the rules, so that what is drawn is what it checks.
export async function readRules() {
  try {
    return { rules: await json(`page/rules?${query()}`) };
  } catch (error) {
    return { error, rules: { size: Number(controls.size.value) || 9 } };
  }
}

export function showRules(rules, error) {
  const more = [
    rules.unchecked?.length && notChecked(rules.unchecked),
    controls.rules.value.match(/load=|fpuz|"grid"/) && "Of the puzzle's digits, only its clues are filled in.",
  ];
  say($("#rules-in-force"), error ? "" : [`${describeRules(rules)}.`, ...more].filter(Boolean).join(" "));
  // Other boards may bring a size that these rules fit.
  if (error && controls.mode.value === "type") report($("#rules-error"), error);
  else say($("#rules-error"), "");
}

// A click gives the control what `fill` returns, and `then` follows.
function choice(control, value, fill, then) {
  const button = Object.assign(element("button", "", `${labelOf(control)}: ${value}`), { type: "button" });
  button.addEventListener("click", () => {
    control.value = fill();
    control.dispatchEvent(new Event("input", { bubbles: true }));
    then(value);
  });
  return button;
}

// Each offer is an option and its value.
function offer(offers, then) {
  $("#offers").replaceChildren(...offers.map(([option, value]) => choice(controlOf(option), value, () => value, then)));
}

function checkAgain() {
  $("#check").focus();
  form.requestSubmit();
}

// A button for each name that the boards in view leave unchecked.
export function offerWaivers(names) {
  const { ignore } = controls;
  $("#waivers").replaceChildren(...names.map((name) => choice(ignore, name, () => `${ignore.value}\n${name}`.trim(), checkAgain)));
}

// Without its givens, any full grid would count as a solution.
function askForGivens(fields) {
  say($("#form-error"), "Which field has the puzzle that this one answers?");
  offer([...fields, "none"].map((name) => ["givens-field", name]), checkAgain);
  $("#offers button").focus();
}

export function offerChoices(message) {
  const names = message.match(FIELD_LIST)?.[1].match(/'[^']*'|"[^"]*"|\d+/g) ?? [];
  const fields = names.map((name) => name.replace(/^['"]|['"]$/g, ""));
  const option = message.match(/--((?:givens-|id-)?field)/)?.[1] ?? "field";
  const spelledOut = message.includes(" or --") ? [...message.matchAll(/--(field|size|symbols) (\S+)/g)] : [];
  const needsGivens = message.includes("several fields hold boards") && !controls.givens_field.value;
  offer(
    [...spelledOut.map(([, ...words]) => words), ...fields.map((name) => [option, name])],
    needsGivens ? (chosen) => askForGivens(fields.filter((name) => name !== chosen)) : checkAgain,
  );
  if (fields.length) $("#field-names").replaceChildren(...fields.map((name) => new Option(name)));
  $("#more").open ||= message.includes("--");
}
