// Buttons that change a setting and check again: the choices of a refusal, and those that verdicts suggest.
import { $, element } from "./dom.js";
import { LINE_BREAK, controls } from "./settings.js";
import { labelOf } from "./words.js";

const MOST_WAIVERS = 12;

const button = (text, onclick) => Object.assign(element("button", "", text), { type: "button", onclick });

function choice(name, value) {
  const control = controls[name];
  const isTick = control.type === "checkbox";
  const shown = [...(control.options ?? [])].find((option) => option.value === value)?.text ?? value;
  return button(isTick ? labelOf(control) : `${labelOf(control)}: ${shown}`, () => {
    if (isTick) control.checked = true;
    else control.value = name === "ignore" ? `${control.value}\n${value.replaceAll("\n", LINE_BREAK)}`.trim() : value;
    control.dispatchEvent(new Event("input", { bubbles: true }));
    $("#check").focus();
    $("#form").requestSubmit();
  });
}

const wayTo = (name) => button(`Fill in “${labelOf(controls[name])}”`, () => {
  $("#more").open = true;
  controls[name].focus();
});

export function offerChoices(choices = {}) {
  const usable = Object.entries(choices).filter(([name]) => controls[name]?.matches(":enabled"));
  $("#offers").replaceChildren(...usable.flatMap(([name, values]) => (values.length ? values.map((value) => choice(name, value)) : wayTo(name))));
}

// No size helps a plain run of cells that makes no square.
const mayHaveAnotherSize = ({ error, text }) => error?.code === "wrong_size" && (/[^\w.]/.test(text) || Number.isInteger(Math.sqrt(text.length)));

export function offerForVerdicts(verdicts) {
  const unchecked = [...new Set(verdicts.flatMap((verdict) => verdict.unchecked ?? []))].slice(0, MOST_WAIVERS);
  const sizesDiffer = controls.size.value !== "any" && verdicts.some(mayHaveAnotherSize);
  $("#waivers").replaceChildren(...unchecked.map((name) => choice("ignore", name)), ...(sizesDiffer ? [choice("size", "any")] : []));
}
