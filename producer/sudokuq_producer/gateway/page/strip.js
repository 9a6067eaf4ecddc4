// The state of the service, at the top of the page.
import { json } from "./api.js";
import { $, element, say } from "./dom.js";
import { counted, duration, explain, sentence } from "./words.js";

// A status names no more failed jobs than this.
const MOST_FAILED = 20;
const LONG_WAIT_SECONDS = 30;

function pill(selector, text, isTrouble = true) {
  say($(selector), text && isTrouble ? `⚠ ${text}` : text);
  $(selector).classList.toggle("trouble", isTrouble);
}

function showWarnings(warnings) {
  $("#warnings").hidden = !warnings.length;
  say($("#warnings summary"), `⚠ ${counted(warnings.length, "warning")}`);
  if ($("#warnings ul").textContent === warnings.join("")) return;
  $("#warnings ul").replaceChildren(...warnings.map((text) => element("li", "", text)));
}

function showAway(...warnings) {
  pill("#workers", "Service unreachable");
  for (const unknown of ["#backlog", "#failed"]) pill(unknown, "");
  showWarnings(warnings);
}

function show({ workers, waiting_boards: waiting, oldest_wait_seconds: wait, failed_jobs: { length: failed }, warnings, ephemeral }) {
  pill("#workers", workers ? `● ${counted(workers, "worker")}` : "No worker is running", !workers);
  pill("#backlog", `${counted(waiting, "board")} waiting${wait < 1 ? "" : `, the oldest for ${duration(wait)}`}`, wait >= LONG_WAIT_SECONDS);
  pill("#failed", failed >= MOST_FAILED ? `${failed} or more failed jobs` : failed ? counted(failed, "failed job") : "");
  pill("#unsaved", ephemeral ? "Jobs are lost when the service stops" : "");
  $("#expiry").hidden = ephemeral;
  showWarnings(warnings.map(sentence));
}

export const refreshStrip = () => json("status", { onWait: showAway }).then(show, (error) => showAway(explain(error)));
