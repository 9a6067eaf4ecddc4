// Laying out a board with its axes and outlines, for the editor and for findings.
import { element } from "./dom.js";

export function squarestBox(size) {
  let rows = Math.floor(Math.sqrt(size));
  while (size % rows) rows -= 1;
  return [rows, size / rows];
}

// The number of the box or region that a cell is in.
export function areaOf({ size, box, regions }, row, column) {
  if (regions) return regions[row * size + column];
  return Math.floor(row / box[0]) * (size / box[1]) + Math.floor(column / box[1]);
}

// Fills the container, and returns the cells in reading order.
export function layOut(container, rules, makeCell) {
  const side = [...Array(rules.size).keys()];
  const axis = (text) => Object.assign(element("span", "axis", text), { ariaHidden: "true" });
  const cells = [];
  container.style.setProperty("--size", rules.size);
  container.replaceChildren(axis(""), ...side.map(axis));
  for (const row of side) {
    container.append(axis(row));
    for (const column of side) {
      const cell = makeCell(row, column);
      const area = areaOf(rules, row, column);
      cell.classList.toggle("top", row === 0 || areaOf(rules, row - 1, column) !== area);
      cell.classList.toggle("left", column === 0 || areaOf(rules, row, column - 1) !== area);
      cell.classList.toggle("bottom", row === rules.size - 1);
      cell.classList.toggle("right", column === rules.size - 1);
      container.append(cell);
      cells.push(cell);
    }
  }
  return cells;
}
