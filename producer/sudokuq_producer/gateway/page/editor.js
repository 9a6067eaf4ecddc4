// The grid to type into. It is one tab stop, and the arrow keys move within it.
import { layOut } from "./board.js";
import { element } from "./dom.js";

const MOVES = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

export class Editor {
  #cells = [];

  constructor(container) {
    this.container = container;
  }

  shape(rules) {
    const kept = rules.size === this.size ? this.#cells.map((cell) => cell.value) : [];
    this.size = rules.size;
    this.#cells = layOut(this.container, rules, (row, column) => this.#makeCell(row, column));
    this.#cells[0].tabIndex = 0;
    this.fill(kept);
  }

  fill(values) {
    this.#cells.forEach((cell, at) => (cell.value = /^[1-9]/.test(values[at]) ? values[at] : ""));
  }

  get board() {
    return this.#cells.map((cell) => cell.value);
  }

  #makeCell(row, column) {
    const at = row * this.size + column;
    const cell = Object.assign(element("input", "cell"), {
      inputMode: "numeric", autocomplete: "off", tabIndex: -1,
      ariaLabel: `Row ${row}, column ${column}`,
    });
    cell.addEventListener("focus", () => {
      for (const other of this.#cells) other.tabIndex = other === cell ? 0 : -1;
      cell.select();
    });
    cell.addEventListener("input", (event) => {
      if (event.data === null) return;
      const typed = [cell.value, event.data].find((text) => this.#isDigit(text)) ?? "";
      cell.value = typed;
      // Stay if a second figure could follow, as after the 1 of 12.
      if (typed ? typed * 10 > this.size : /^[ .0]$/.test(event.data)) this.#cells[at + 1]?.focus();
    });
    cell.addEventListener("keydown", (event) => {
      const [down, across] = MOVES[event.key] ?? [];
      if (event.key === "Backspace" && !cell.value) this.#cells[at - 1]?.focus();
      if (down === undefined) return;
      event.preventDefault();
      const wrap = (place) => (place + this.size) % this.size;
      this.#cells[wrap(row + down) * this.size + wrap(column + across)].focus();
    });
    return cell;
  }

  #isDigit(text) {
    return /^[1-9]\d?$/.test(text) && Number(text) <= this.size;
  }
}
