// One verdict as a card: the board drawn, with what is wrong lit and explained.
import { areaOf, layOut } from "./board.js";
import { element } from "./dom.js";
import { describeRules, figure, firstNumber, inOurWords, notChecked, sentence, withoutBody } from "./words.js";

const SENTENCES_IN_VIEW = 6;
// Whether a cell is in the unit of a collision. Other kinds light only the cells that collide.
const IN_UNIT = {
  row: (rules, number, row) => row === number,
  column: (rules, number, row, column) => column === number,
  box: (rules, number, row, column) => areaOf(rules, row, column) === number,
  region: (rules, number, row, column) => areaOf(rules, row, column) === number,
  diagonal: ({ size }, number, row, column) => (number ? row + column === size - 1 : row === column),
  windoku: (rules, number, row, column) =>
    row % 4 > 0 && column % 4 > 0 && (row >> 2) * 2 + (column >> 2) === number,
};
const BADGES = { solved: "★ Solved", valid: "○ Not solved", invalid: "✕ Invalid", malformed: "? Malformed", unchecked: "! Unchecked" };

const aside = (text) => element("p", "muted", text);

export function card(verdict, jobRules) {
  const kind = verdict.solved ? "solved" : verdict.status;
  const labels = [verdict.line && `line ${figure(verdict.line)}`, withoutBody(verdict.file ?? ""), verdict.id].filter(Boolean);
  const title = `Board ${figure(verdict.index + firstNumber())}`;
  const name = element("span", "", title, ...labels.flatMap((text) => [" · ", element("bdi", "", text)]));
  const heading = element("h3", "", name, element("span", `badge ${kind}`, BADGES[kind]));
  // A violation's index counts the job's constraints first, and then the board's own.
  const constraints = [...(jobRules.constraints ?? []), ...(verdict.rules?.constraints ?? [])];
  const rules = { ...(verdict.rules ?? jobRules), constraints };
  const parts = { valid, unchecked: valid, invalid, malformed }[verdict.status](verdict, rules);
  return element("li", "panel", heading, ...parts, ...(verdict.rules ? [aside(`Rules: ${describeRules(rules)}`)] : []));
}

function malformed({ sentences, text }) {
  return [aside(inOurWords(sentences[0])), ...(text ? [element("pre", "refused", text)] : [])];
}

function valid({ board: digits, sentences = [] }, rules) {
  const said = sentences.map((text) => element("p", "said", inOurWords(text)));
  const board = () => drawn(rules, (row, column) => element("span", "cell", digits?.[row * rules.size + column] ?? ""), [])[0];
  if (digits) return [board(), ...said];
  const lack = aside("The job did not keep this board's digits.");
  return rules.constraints.length ? [board(), ...said, lack] : [...said, lack];
}

function invalid(verdict, rules) {
  const { collisions, changed_givens: changes = [], violations = [], unchecked } = verdict;
  const [board, cells] = drawn(rules, (row, column) => {
    const inUnit = ({ unit, unit_index }) => IN_UNIT[unit]?.(rules, unit_index, row, column);
    return element("span", collisions.some(inUnit) ? "cell unit" : "cell", verdict.board[row * rules.size + column]);
  }, violations.map(({ index }) => index));
  const findings = [
    ...collisions.map((collision) => ["collides", collision.cells]),
    ...changes.map((change) => ["changed", [change.cell]]),
    ...violations.map((violation) => ["breaks", violation.cells]),
  ];
  const items = findings.map(([mark, places], at) => {
    const marked = places.map(([row, column]) => cells[row * rules.size + column]);
    const button = element("button", "", sentence(verdict.sentences[at]));
    const point = (on) => () => marked.forEach((cell) => cell.classList.toggle("pointed", on));
    button.onfocus = button.onpointerenter = point(true);
    button.onblur = button.onpointerleave = point(false);
    for (const cell of marked) cell.classList.add(mark);
    return element("li", "", button);
  });
  const rest = items.splice(SENTENCES_IN_VIEW);
  const folded = element("details", "", element("summary", "", `${figure(rest.length)} more`), element("ul", "sentences", ...rest));
  return [board, element("ul", "sentences", ...items), rest.length && folded, unchecked && aside(notChecked(unchecked))].filter(Boolean);
}

function drawn(rules, cellAt, broken) {
  const board = Object.assign(element("div", "board"), { role: "img", ariaLabel: "The board, drawn" });
  return [board, layOut(board, rules, cellAt, broken)];
}
