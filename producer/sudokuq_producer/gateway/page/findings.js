// The cards of one job, under the filter that is chosen.
import { json } from "./api.js";
import { card } from "./card.js";
import { offerForVerdicts } from "./choices.js";
import { $, say } from "./dom.js";
import { figure, firstNumber } from "./words.js";

const AT_FIRST = 12;
const AT_A_CLICK = 500;
const LONGEST_PAGE = 10_000;
const NOT_VALID = "invalid,malformed,unchecked";
const EVERY = `valid,${NOT_VALID}`;
// By the values of the filter, which are those of `only`: how many a job has, and what to say of none.
const FILTERS = {
  [NOT_VALID]: [(job) => job.checked - job.valid, "No board has a problem"],
  invalid: [(job) => job.invalid, "No board is invalid"],
  malformed: [(job) => job.malformed, "No board is malformed"],
  unchecked: [(job) => job.unchecked, "No board is unchecked"],
  unsolved: [(job) => job.checked - job.solved, "No board is unsolved"],
  solved: [(job) => job.solved, "No board is solved"],
  [EVERY]: [(job) => job.checked, "No board has a verdict"],
};
const list = $("#findings");

// The worst that the job has, or its only board.
function usualFilter(job) {
  if (job.total === 1) return EVERY;
  return job.finished_at && job.valid === job.total && job.solved < job.total ? "unsolved" : NOT_VALID;
}

export class Findings {
  #job = null;
  #chosen = null;
  #wanted = AT_FIRST;
  // The reading under way: its filter, its cursor and its verdicts so far.
  #run = null;

  constructor(path, signal) {
    Object.assign(this, { path, signal });
  }

  forget() {
    this.#run = null;
  }

  filter(only) {
    [this.#chosen, this.#wanted] = [only, AT_FIRST];
    return this.catchUp();
  }

  showMore() {
    this.#wanted = list.children.length + AT_A_CLICK;
    return this.catchUp();
  }

  // The gateway words the sentences, so the same cards are read again, and each takes its own place.
  renumber() {
    this.#begin(this.#run?.only);
    return this.catchUp();
  }

  #begin(only) {
    this.#run = { only, cursor: "0-0", verdicts: [] };
  }

  async catchUp(job = this.#job) {
    this.signal.throwIfAborted();
    this.#job = job;
    const only = this.#chosen ?? usualFilter(job);
    if (this.#run?.only !== only) {
      this.#begin(only);
      $("#filter").value = only;
      list.replaceChildren();
    }
    const run = this.#run;
    const lacking = () => Math.min(this.#wanted, FILTERS[only][0](job)) - run.verdicts.length;
    while (run.cursor && lacking() > 0) {
      this.#describe();
      const { cursor } = run;
      const query = { only, explain: true, one_based: firstNumber(), cursor, limit: Math.min(lacking(), LONGEST_PAGE) };
      const page = await json(`${this.path}/verdicts?${new URLSearchParams(query)}`, { signal: this.signal });
      if (run !== this.#run) return;
      // Nothing new is ready, or another call has brought it meanwhile.
      if (page.next === cursor || cursor !== run.cursor) break;
      for (const verdict of page.verdicts) place(card(verdict, page.rules), run.verdicts.push(verdict) - 1);
      run.cursor = page.next;
    }
    this.#describe();
  }

  #describe() {
    const [job, { only, verdicts }, cards] = [this.#job, this.#run, list.children.length];
    const [countIn, none] = FILTERS[only];
    for (const option of $("#filter").options) option.label = `${option.text} (${figure(FILTERS[option.value][0](job))})`;
    const left = countIn(job) - cards;
    const isLoading = left > 0 && cards < this.#wanted;
    say($("#findings-note"), isLoading ? "Loading…" : cards ? "" : `${none}${job.state === "done" ? "" : " so far"}.`);
    const offer = left > AT_A_CLICK ? `Show ${AT_A_CLICK} more (${figure(left)} left)` : `Show the other ${left}`;
    say($("#show-more"), left > 0 && !isLoading ? offer : "");
    offerForVerdicts(verdicts);
  }
}

function place(fresh, at) {
  const old = list.children[at];
  if (old?.querySelector("details")?.open) fresh.querySelector("details").open = true;
  if (old) old.replaceWith(fresh);
  else list.append(fresh);
}
