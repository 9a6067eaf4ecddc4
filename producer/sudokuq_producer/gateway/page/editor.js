// The grid to type into. It is one tab stop, and the arrow keys move within it.
import { layOut } from "./board.js";
import { element } from "./dom.js";
import { firstNumber } from "./words.js";

const MOVES = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const BLANKS = ".0-_xX*?";
const SEPARATORS = /[\s,|]/g;
// A row from CSV or from a spreadsheet has one of these after each cell, even an empty one.
const FIELD_ENDS = ",\t";

export class Editor {
  // By row and column, so that a change of size loses nothing.
  digits = {};
  #rules = null;
  #inputs = {};
  #cells = [];
  // Where the next key goes.
  #at = 0;
  // The keys since the last separator. While they may be one number, the cursor waits in its cell.
  #word = "";
  // Whether a key has filled a cell since the cursor was placed, and since the last field ended.
  #hasTyped = false;
  #hasField = false;

  constructor(container, complain, beforeTyping) {
    Object.assign(this, { container, complain, beforeTyping });
  }

  shape(rules = this.#rules) {
    const focused = this.#cells.find((cell) => cell === document.activeElement);
    [this.size, this.#rules] = [rules.size, rules];
    this.#cells = layOut(this.container, rules, (row, column) => {
      const cell = (this.#inputs[[row, column]] ??= this.#makeCell(row, column));
      const ariaLabel = `Row ${row + firstNumber()}, column ${column + firstNumber()}`;
      return Object.assign(cell, { ariaLabel, inputMode: rules.size > 9 ? "text" : "numeric" });
    });
    this.#makeTabStop(this.#cells.includes(focused) ? focused : this.#cells[0]);
    focused?.focus();
    this.#show();
  }

  fill(values) {
    this.digits = {};
    this.complain("");
    this.#cells.forEach((cell, at) => (this.digits[cell.dataset.place] = values[at] > 0 ? String(values[at]) : ""));
    this.#show();
  }

  get board() {
    return this.#cells.map((cell) => cell.value);
  }

  fitsARow(text) {
    return !text.trim().includes("\n") && text.replace(SEPARATORS, "").length <= this.size * String(this.size).length;
  }

  #show() {
    this.#cells.forEach((cell, at) => {
      const clue = this.#rules.clues?.[at];
      cell.value = this.digits[cell.dataset.place] || clue || "";
      cell.classList.toggle("clue", cell.value === String(clue));
    });
  }

  #makeTabStop(cell) {
    for (const other of this.#cells) other.tabIndex = other === cell ? 0 : -1;
  }

  #makeCell(row, column) {
    const cell = Object.assign(element("input", "cell"), { enterKeyHint: "enter", autocomplete: "off" });
    cell.dataset.place = [row, column];
    cell.addEventListener("focus", () => this.#startAt(cell));
    cell.addEventListener("click", () => {
      this.complain("");
      this.#startAt(cell);
    });
    cell.addEventListener("input", ({ data, inputType, isComposing }) => {
      if (inputType?.startsWith("delete")) this.#erase(cell, inputType === "deleteContentBackward");
      else if (!isComposing) this.#typeAll(data ?? "");
    });
    cell.addEventListener("compositionend", ({ data }) => {
      this.#typeAll(data);
      cell.dispatchEvent(new Event("input", { bubbles: true }));
    });
    cell.addEventListener("keydown", (event) => {
      const [down, across] = MOVES[event.key] ?? [];
      if (event.key === "Backspace" && !cell.value) {
        event.preventDefault();
        cell.dispatchEvent(new InputEvent("input", { inputType: "deleteContentBackward", bubbles: true }));
      }
      if (event.key === "Enter" && !event.isComposing) {
        event.preventDefault();
        if (event.ctrlKey || event.metaKey || !this.#nextRow()) cell.form.requestSubmit();
      }
      if (down === undefined) return;
      event.preventDefault();
      const wrap = (place) => (place + this.size) % this.size;
      this.#cells[wrap(row + down) * this.size + wrap(column + across)].focus();
    });
    return cell;
  }

  #startAt(cell) {
    this.#makeTabStop(cell);
    [this.#at, this.#word, this.#hasTyped, this.#hasField] = [this.#cells.indexOf(cell), "", false, false];
    cell.select();
  }

  // Whether there is one. The key that filled a row has taken the cursor there already.
  #nextRow() {
    this.#endWord();
    const row = Math.floor((this.#at - this.#hasTyped) / this.size);
    const next = this.#cells[(row + 1) * this.size];
    this.complain("");
    next?.focus();
    if (next) this.#startAt(next);
    return Boolean(next);
  }

  // Backspace takes back what was just typed, or else the nearest digit from here.
  #erase(cell, backwards) {
    const hasMovedOn = this.#hasTyped && !this.#isWaiting;
    const goesBack = backwards && (hasMovedOn || !this.digits[cell.dataset.place]);
    const erased = (goesBack && this.#cells[this.#at - 1]) || cell;
    this.#write(erased, "");
    this.complain("");
    this.#show();
    erased.focus();
    this.#startAt(erased);
  }

  #typeAll(keys) {
    let cause = "";
    for (const key of keys) cause = this.#type(key) || cause;
    this.complain(cause ? `${cause}, so that key was left out.` : "");
    this.#show();
    document.activeElement.select?.();
  }

  // Such as 1 or 12, at 16×16. A longer word has a key for each cell.
  #mayBeANumber(word) {
    return /^[1-9]\d?$/.test(word) && Number(word.padEnd(2, "0")) <= this.size;
  }

  get #isWaiting() {
    return this.#mayBeANumber(this.#word);
  }

  // Gives the cause, if the key is refused.
  #type(key) {
    if (key.match(SEPARATORS)) {
      this.#endWord();
      if (!FIELD_ENDS.includes(key)) return "";
      const cause = this.#hasField ? "" : this.#enter(".");
      this.#hasField = false;
      return cause;
    }
    if (!BLANKS.includes(key) && !(parseInt(key, 36) <= this.size)) return `“${key}” is not a digit from 1 to ${this.size}`;
    const [held, word] = [this.#isWaiting ? this.#word : "", this.#word + key];
    const isNumber = this.#mayBeANumber(word);
    const cause = isNumber ? this.#put(word) : [...held, key].map((one) => this.#enter(one)).at(-1);
    if (this.#at < this.#cells.length || !isNumber) this.#word = word;
    return cause;
  }

  #endWord() {
    if (this.#isWaiting) this.#moveOn();
    this.#word = "";
  }

  #put(digit) {
    if (this.#at === this.#cells.length) return "The last cell is filled";
    this.#write(this.#cells[this.#at], digit);
    return "";
  }

  #write({ dataset: { place } }, digit) {
    if ((this.digits[place] ?? "") === digit) return;
    this.beforeTyping();
    this.digits = { ...this.digits, [place]: digit };
  }

  #enter(key) {
    return this.#put(BLANKS.includes(key) ? "" : String(parseInt(key, 36))) || this.#moveOn();
  }

  #moveOn() {
    const next = this.#at + 1;
    this.#cells[next]?.focus();
    [this.#at, this.#hasTyped, this.#hasField] = [next, true, true];
    return "";
  }
}
