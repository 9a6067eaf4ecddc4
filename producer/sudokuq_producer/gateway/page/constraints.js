// Drawing constraints as puzzles print them, on a plane where a cell is 1 by 1.
const INSET = 0.09;
const SIDES = [[-1, 0], [1, 0], [0, -1], [0, 1]];

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const centre = ([row, column]) => [column + 0.5, row + 0.5];
const middle = (cells) => [0, 1].map((axis) => cells.reduce((sum, cell) => sum + centre(cell)[axis], 0) / cells.length);
const through = (points, kind) => shape("polyline", { class: kind, points: points.join(" ") });
const line = (cells, kind = "thick") => through([cells[0], ...cells].map(centre), kind);
const circle = ([cx, cy], r, kind) => shape("circle", { class: kind, cx, cy, r });
const label = ([x, y], text, kind = "") => shape("text", { class: `over ${kind}`, x, y, dy: "0.35em" }, text ?? "");
const touch = (cells) => cells.length === 2 && cells[0].every((place, axis) => Math.abs(place - cells[1][axis]) <= 1);

function corner(cells, text) {
  const [row, column] = cells.toSorted((a, b) => a[0] - b[0] || a[1] - b[1])[0];
  return label([column + 0.06, row + 0.19], text, "corner");
}

function outline(cells, kind) {
  const inside = new Set(cells.map(String));
  const has = (row, column) => inside.has(`${row},${column}`);
  return cells.flatMap(([row, column]) => SIDES.filter(([down, across]) => !has(row + down, column + across))
    .map(([down, across]) => through([-1, 1].map((way) => {
      // An edge ends at its own corner, runs on into the next cell, or turns round an inner corner.
      const [alongDown, alongAcross] = [way * across, way * down];
      const turns = has(row + alongDown + down, column + alongAcross + across);
      const reach = 0.5 + (has(row + alongDown, column + alongAcross) ? turns * INSET : -INSET);
      const [x, y] = centre([row, column]);
      return [x + across * (0.5 - INSET) + alongAcross * reach, y + down * (0.5 - INSET) + alongDown * reach];
    }), kind)));
}

function arrow({ bulb, cells }) {
  const [from, to] = [...bulb, ...cells].slice(-2).map(centre);
  const angle = Math.atan2(to[1] - from[1], to[0] - from[0]);
  const barb = (turn) => [to[0] - 0.3 * Math.cos(angle + turn), to[1] - 0.3 * Math.sin(angle + turn)];
  const distance = (cell) => Math.hypot(cell[0] - cells[0][0], cell[1] - cells[0][1]);
  const start = bulb.toSorted((a, b) => distance(a) - distance(b))[0];
  return [line([start, ...cells], "thin"), through([barb(0.6), to, barb(-0.6)], "thin"), line(bulb, "pill"), line(bulb, "pill hollow")];
}

const shade = ([y, x], inset = 0) => shape("rect", { class: "shade", x: x + inset, y: y + inset, width: 1 - 2 * inset, height: 1 - 2 * inset });

// From corner to corner, if its cells lie on one.
function diagonal({ cells }) {
  const [first, last] = [cells[0], cells.at(-1)].map(centre);
  const step = [0, 1].map((axis) => Math.sign(last[axis] - first[axis]) / 2);
  const beyond = (point, way) => point.map((place, axis) => place + way * step[axis]);
  return [through([beyond(first, -1), ...cells.map(centre), beyond(last, 1)], "ray")];
}

// A shaded cell, with a chevron at its edge that points at the smaller digit.
const extreme = (way) => ({ cells }) => {
  const [[x, y], other] = cells.map(centre);
  const angle = Math.atan2(other[1] - y, other[0] - x);
  const point = (out, aside) => [x + out * Math.cos(angle) - aside * Math.sin(angle), y + out * Math.sin(angle) + aside * Math.cos(angle)];
  const [tip, ends] = [0.38 + way * 0.05, 0.38 - way * 0.05];
  return [shade(cells[0]), through([point(ends, -0.13), point(tip, 0), point(ends, 0.13)], "over thin"), ...(touch(cells) ? [] : [line(cells, "dotted")])];
};

// Cells that must be equal share a letter.
function clone({ cells }, { number }) {
  const letter = String.fromCharCode(97 + (number % 26)) + "′".repeat(number / 26);
  return cells.flatMap(([row, column]) => [shade([row, column]), label([column + 0.84, row + 0.8], letter, "letter")]);
}

export function parityOf(digits, size) {
  const isAll = (first) => digits.length === Math.floor((size - first) / 2) + 1 && digits.every((digit) => digit % 2 === first % 2);
  return isAll(1) ? "odd" : isAll(2) ? "even" : null;
}

function allowed({ cells, digits }, { size }) {
  const listed = ([row, column]) => label([column + 0.5, row + 0.86], digits.join(""), "small");
  const marks = { odd: (cell) => circle(centre(cell), 0.38, "shade"), even: (cell) => shade(cell, 0.14) };
  return cells.map(marks[parityOf(digits, size)] ?? listed);
}

const joined = (cells, text) => [line(cells, "dotted"), corner(cells, text)];
const dot = (kind, usual, mark) => ({ cells, value = usual }) => (touch(cells)
  ? [circle(middle(cells), 0.13, `over ${kind}`), label(middle(cells), value === usual ? "" : value, `on-${kind}`)]
  : joined(cells, mark + value));

const DRAWINGS = {
  cage: ({ cells, value }) => [...outline(cells, "dashed"), corner(cells, value)],
  region: ({ cells }) => [...cells.map((cell) => shade(cell)), ...outline(cells, "thin")],
  diagonal,
  clone,
  minimum: extreme(-1),
  maximum: extreme(1),
  sum: ({ cells, value }) => (touch(cells) ? [label(middle(cells), { 5: "V", 10: "X" }[value] ?? `Σ${value}`)] : joined(cells, `Σ${value}`)),
  arrow,
  sandwich: ({ cells, value }) => joined(cells, `⊏${value}⊐`),
  thermometer: ({ cells }) => [line(cells), circle(centre(cells[0]), 0.36, "solid")],
  difference: dot("white", 1, "±"),
  ratio: dot("black", 2, "×"),
  between: ({ cells }) => [line(cells, "thin"), ...[cells[0], cells.at(-1)].map((end) => circle(centre(end), 0.38, "white"))],
  allowed,
  contains: ({ cells, digits }) => [circle(middle(cells), 0.26, "over white"), label(middle(cells), digits.join(""), "on-white")],
};
const asLine = ({ cells }) => [line(cells)];
const asForbidden = ({ cells }) => [label(middle(cells), "≠")];

// Two layers: lines go under the digits, and dots and labels over the walls.
export function drawConstraints({ size, variants = [], constraints = [] }, broken) {
  const layers = ["under", "over"].map((name) => shape("svg", { class: name, viewBox: `0 0 ${size} ${size}`, "aria-hidden": true }));
  if (variants.includes("diagonal")) layers[0].append(through([[0, 0], [size, size]], "ray"), through([[0, size], [size, 0]], "ray"));
  const counts = {};
  constraints.forEach((constraint, at) => {
    const isBroken = broken.includes(at);
    // A puzzle forbids something on nearly every edge, and prints none of it.
    if (constraint.negate && !isBroken) return;
    const number = (counts[constraint.type] = (counts[constraint.type] ?? -1) + 1);
    const parts = (constraint.negate ? asForbidden : DRAWINGS[constraint.type] ?? asLine)(constraint, { size, number });
    layers.forEach((layer, isOver) => {
      const its = parts.filter((part) => part.classList.contains("over") === Boolean(isOver));
      const isShading = its.some((part) => part.classList.contains("shade")); // It must cover no line.
      if (its.length) layer[isShading ? "prepend" : "append"](shape("g", { class: `${constraint.type}${isBroken ? " broken" : ""}` }, ...its));
    });
  });
  return layers;
}
