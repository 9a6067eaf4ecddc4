// The cards of one job, under one filter.
import { json } from "./api.js";
import { card } from "./card.js";
import { offerWaivers } from "./choices.js";
import { $, say } from "./dom.js";
import { figure, firstNumber } from "./words.js";

const AT_FIRST = 12;
const AT_A_CLICK = 500;
const NOT_VALID = "invalid,malformed,unchecked";
const EVERY = `valid,${NOT_VALID}`;
// By the values of the filter, which are those of `only`.
const COUNTS = {
  [NOT_VALID]: (job) => job.checked - job.valid,
  invalid: (job) => job.invalid,
  malformed: (job) => job.malformed,
  unsolved: (job) => job.checked - job.solved,
  unchecked: (job) => job.unchecked,
  [EVERY]: (job) => job.checked,
};

// The worst that the job has, or its only board.
export function usualFilter(job) {
  if (job.total === 1) return EVERY;
  return job.finished_at && job.valid === job.total && job.solved < job.total ? "unsolved" : NOT_VALID;
}

export class Findings {
  #cursor = "0-0";
  #wanted = AT_FIRST;
  #unchecked = new Set();
  #list = $("#findings").cloneNode();

  constructor(path, only) {
    Object.assign(this, { path, only });
    $("#findings").replaceWith(this.#list); // What an earlier one still adds is then out of sight.
    $("#filter").value = only;
    say($("#show-more"), "");
  }

  wantMore() {
    this.#wanted = this.#list.children.length + AT_A_CLICK;
  }

  async catchUp(job) {
    const [count, cards] = [COUNTS[this.only](job), this.#list.children];
    for (const option of $("#filter").options) option.label = `${option.text} (${figure(COUNTS[option.value](job))})`;
    while (this.#cursor && cards.length < Math.min(this.#wanted, count)) {
      const cursor = this.#cursor;
      const query = { only: this.only, explain: true, one_based: firstNumber(), cursor, limit: this.#wanted - cards.length };
      const page = await json(`${this.path}/verdicts?${new URLSearchParams(query)}`);
      // Nothing new is ready, or another call has brought it meanwhile.
      if (page.next === cursor || cursor !== this.#cursor) break;
      this.#list.append(...page.verdicts.map((verdict) => card(verdict, page.rules)));
      for (const name of page.verdicts.flatMap(({ unchecked = [] }) => unchecked)) this.#unchecked.add(name);
      this.#cursor = page.next;
    }
    if (!this.#list.isConnected) return;
    offerWaivers([...this.#unchecked].slice(0, AT_FIRST));
    const left = cards.length >= this.#wanted ? count - cards.length : 0;
    const offer = left > AT_A_CLICK ? `Show ${AT_A_CLICK} more (${figure(left)} left)` : `Show the other ${left}`;
    say($("#show-more"), left > 0 ? offer : "");
  }
}
