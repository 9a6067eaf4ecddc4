// The page's own words, for figures, for rules and for what the gateway says.
import { parityOf } from "./constraints.js";
import { $ } from "./dom.js";

export const figure = (count) => count.toLocaleString("en");
export const counted = (count, noun) => `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const moment = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const duration = (seconds) => (seconds < 120 ? `${Math.floor(seconds)} s` : seconds < 7200 ? `${Math.floor(seconds / 60)} min` : `${Math.floor(seconds / 3600)} h`);
export const firstNumber = () => Number($("#one-based").checked);

// An option, as the command line, a query or Python writes it.
const OPTION = /--([a-z-]+)|(?<= )\??([a-z_]+)=(?!\w)/g;
const HOW_OTHERS_WRITE_IT = / \((over HTTP: .*|extract=True|\??\w+=)\)/g;

const controlOf = (option) => $("#form").elements[option.replaceAll("-", "_")];
export const labelOf = (control) => control.closest("label").querySelector("span").textContent;

// The gateway calls an upload "the body", and names the files of an archive after it.
export const withoutBody = (text) => text.replace(/^the body: |the body[#/]/g, "");

// For notes and for the sentences of verdicts, which are stored as text. Nothing acts on their wording.
export function inOurWords(text) {
  const named = (whole, flag, parameter) => {
    const control = controlOf(flag ?? parameter);
    return control ? `“${labelOf(control)}”` : whole;
  };
  const ofTheInput = withoutBody(text).replace(/\b(the|a) body\b/, "the input").replace("--size any", "“Any size”");
  return sentence(ofTheInput.replace(HOW_OTHERS_WRITE_IT, "").replace(OPTION, named));
}

const NO_SUCH_JOB = "There is no such job. It may have expired or been deleted.";
const BY_CODE = { unknown_job: NO_SUCH_JOB, not_found: NO_SUCH_JOB };
export const explain = (error) => BY_CODE[error.code] ?? inOurWords(error.cause ?? error.message);

// What a setter calls each type of constraint.
const NOUNS = {
  cage: "killer cage", region: "extra region", difference: "white dot", ratio: "black dot", sum: "sum clue",
  sandwich: "sandwich clue", whisper: "whisper line", renban: "renban line", between: "between line",
  contains: "quadruple", clone: "cloned cell", minimum: "minimum cell", maximum: "maximum cell",
};
const NEGATIVES = { ratio: "no ratio of 1:", difference: "no difference of ", sum: "no sum of " };

const nounFor = ({ type, digits }, size) => (type === "allowed" ? `${parityOf(digits, size) ?? "restricted"} cell` : NOUNS[type] ?? type);

function describeAlike(alike, size) {
  const [{ type, negate }] = alike;
  if (negate) {
    const values = new Set(alike.map(({ value = type === "ratio" ? 2 : 1 }) => value));
    const where = alike.length > size ? "between unmarked neighbours" : `in ${counted(alike.length, "pair")}`;
    return `${NEGATIVES[type]}${[...values].sort((a, b) => a - b).join(" or ")} ${where}`;
  }
  // Such a cell has a constraint for each of its neighbours.
  const count = ["minimum", "maximum"].includes(type) ? new Set(alike.map(({ cells }) => String(cells[0]))).size : alike.length;
  return counted(count, nounFor(alike[0], size)).replace(" ", "\u00a0");
}

export function describeRules({ size, box, regions, variants, constraints = [] }) {
  const kinds = Map.groupBy(constraints, (one) => (one.negate ? `not ${one.type}` : nounFor(one, size)));
  const areas = regions ? "jigsaw regions" : box && `${box.join("×")} boxes`;
  const more = [...kinds.values()].map((alike) => describeAlike(alike, size));
  return [size ? `${size}×${size}` : "several sizes", areas, ...variants, ...more].filter(Boolean).join(", ");
}

export const notChecked = (names) => `Not checked: ${names.join(", ")}.`;
