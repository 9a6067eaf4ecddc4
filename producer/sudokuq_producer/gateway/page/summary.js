// A job in words and counts.
import { $, $$, element, say, showWork } from "./dom.js";
import { isEarlier, isForInput } from "./origin.js";
import { counted, describeRules, figure, inOurWords, moment, sentence } from "./words.js";

export const isPartial = ({ state }) => state === "failed" || state === "cancelled";
export const inputOf = ({ metadata, id }) => (typeof metadata?.input === "string" ? metadata.input : `Job ${id}`);

export function headline({ state, total, checked, valid, solved, unchecked }) {
  const [bad, open] = [total - valid, valid - solved];
  if (state === "queued") return "Waiting for a worker…";
  if (state === "running") return `Checking… ${Math.floor((100 * checked) / total)}%`;
  if (state !== "done") return `${sentence(state)} after ${figure(checked)} of ${counted(total, "board")}`;
  if (bad && bad === unchecked) return `${total === 1 ? "This board is" : `${figure(bad)} of ${figure(total)} boards ${bad === 1 ? "is" : "are"}`} unchecked: a rule or a puzzle could not be read`;
  if (total === 1) return solved ? "Valid and solved" : valid ? "Valid, but not solved" : "This board has a problem";
  const unsolved = `${open === 1 ? "is" : "are"} not solved`;
  if (!bad) return open ? `${figure(open)} of ${figure(total)} boards ${unsolved}; none breaks a rule` : `All ${figure(total)} boards are solved`;
  const problems = `${figure(bad)} of ${figure(total)} boards ${bad === 1 ? "has" : "have"} a problem`;
  return open ? `${problems}, and ${figure(open)} more ${unsolved}` : problems;
}

function detail(job) {
  if (!job.finished_at) return `${figure(job.checked)} of ${counted(job.total, "board")} checked`;
  const seconds = (new Date(job.finished_at) - new Date(job.created_at)) / 1000;
  const took = seconds < 1 ? `${Math.max(1, Math.round(seconds * 1000))} ms` : `${seconds.toFixed(1)} s`;
  return isPartial(job)
    ? `${job.error ? `${sentence(job.error.message)}. ` : ""}Downloads lack the ${counted(job.total - job.checked, "board")} with no verdict.`
    : `Done ${took} after it was accepted, including its time in the queue.`;
}

export function showSummary(job) {
  $("#job").classList.toggle("old", isEarlier());
  $("#earlier").hidden = !isEarlier();
  $("#waivers").hidden = !isForInput(); // They check the form's input again.
  say($("#headline"), headline(job));
  say($("#source"), `${inputOf(job)} · ${describeRules(job.rules)}`);
  say($("#detail"), detail(job));
  $("#expiry").textContent = job.finished_at ? `Kept until ${moment(job.expires_at)}.` : "";
  Object.assign($("#progress"), { max: job.total, value: job.checked, hidden: Boolean(job.finished_at) });
  const counts = { ...job, open: job.valid - job.solved };
  for (const tile of $$("[data-count]")) {
    tile.querySelector("dd").textContent = figure(counts[tile.dataset.count]);
    tile.classList.toggle("some", counts[tile.dataset.count] > 0);
  }
  $("#notes").replaceChildren(...job.notes.map((note) => element("li", "", inOurWords(note))));
  for (const button of $$("[data-action=download]")) {
    button.hidden = !job.finished_at;
    button.dataset.label = `Download ${isPartial(job) ? "partial " : ""}${button.dataset.name}`;
    if (!button.ariaDisabled) showWork(button, "");
  }
  $("[data-action=cancel]").hidden = Boolean(job.finished_at);
  $("[data-action=retry]").hidden = job.state !== "failed";
  $("#filtering").hidden = job.total === 1;
}
