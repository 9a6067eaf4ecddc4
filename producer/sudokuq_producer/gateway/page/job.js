// Following the job that the address names, and what can be done with it.
import { call, json } from "./api.js";
import { $, $$, pause, say, warn, whileBusy } from "./dom.js";
import { Findings, usualFilter } from "./findings.js";
import { recall, remember } from "./memory.js";
import { listRecent } from "./recent.js";
import { isPartial, showSummary } from "./summary.js";
import { inOurWords, report } from "./words.js";

let shown = null;

class JobView {
  job = null;
  #findings = null;
  #filter = null;

  constructor(id) {
    this.id = id;
    this.path = `jobs/${encodeURIComponent(id)}`;
  }

  async follow() {
    for (let wait = 0; shown === this; wait = 0.5) {
      try {
        const job = await json(`${this.path}?wait=${wait}`);
        if (shown !== this) break;
        this.job = job;
        say($("#job-error"), "");
        this.summarise();
        await this.showCards();
        if (job.finished_at) break;
      } catch (error) {
        if (shown !== this) break;
        const gone = ["unknown_job", "not_found"].includes(error.code);
        $("#job").hidden ||= gone;
        warn($("#job-error"), gone ? "There is no such job. It may have expired or been deleted."
          : `${inOurWords(error.message)}. Trying again…`);
        if (gone) break;
        await pause(2);
      }
    }
    listRecent();
  }

  summarise() {
    if (!this.job) return;
    showSummary(this.job, (recall("input-is-for") ?? this.id) !== this.id);
    $("#waivers").hidden = recall("input-is-for") !== this.id; // They check the form's input again.
    if (!$("#job").hidden) return;
    $("#job").hidden = false;
    // Whoever has gone on typing keeps their place.
    if ($("#job").classList.contains("old") && $("#form").contains(document.activeElement)) return;
    $("#headline").focus({ preventScroll: true });
    $("#job .panel").scrollIntoView({ block: "nearest" });
  }

  showCards({ filter = this.#filter, anew = false, more = false } = {}) {
    this.#filter = filter;
    const only = filter ?? usualFilter(this.job);
    if (anew || this.#findings?.only !== only) this.#findings = new Findings(this.path, only);
    if (more) this.#findings.wantMore();
    return this.#findings.catchUp(this.job);
  }
}

export function openJob(id) {
  shown = id ? new JobView(id) : null;
  $("#welcome").hidden = Boolean(id);
  $("#job").hidden = true;
  say($("#job-error"), "");
  $("#share").textContent = "Copy link";
  shown?.follow();
}

// Names the job that was made from the form as it stands, or none. Any other result is old.
export function inputIsFor(id) {
  remember("input-is-for", id);
  shown?.summarise();
}

async function download(button, tell) {
  const name = `verdicts-${shown.id}${isPartial(shown.job) ? "-partial" : ""}.${button.dataset.ending}`;
  tell("Downloading…");
  const onReceived = (bytes) => tell(`Downloading… ${(bytes / 1e6).toFixed(1)} MB`);
  const blob = await call(`${shown.path}/verdicts?spreadsheet=true`, { headers: { Accept: button.dataset.download }, onReceived });
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function on(kind, control, action) {
  control.addEventListener(kind, async () => {
    if (!shown?.job) return;
    say($("#job-error"), "");
    await action().catch((error) => report($("#job-error"), error));
  });
}

for (const button of $$("[data-download]")) {
  on("click", button, async () => {
    await whileBusy(button, (tell) => download(button, tell));
    shown?.summarise(); // Another job may have been opened meanwhile.
  });
}
for (const button of $$("[data-action]")) {
  on("click", button, async () => {
    await call(`${shown.path}/${button.dataset.action}`, { method: "POST" });
    openJob(shown.id);
  });
}
on("click", $("#show-more"), () => shown.showCards({ more: true }));
on("change", $("#filter"), () => shown.showCards({ filter: $("#filter").value }));
on("change", $("#one-based"), () => shown.showCards({ anew: true }));
on("click", $("#share"), async () => {
  await navigator.clipboard.writeText(location.href);
  $("#share").textContent = "Link copied";
});
$("#share").hidden = !navigator.clipboard;
