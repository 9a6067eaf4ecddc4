// Following the job that the address names, and what can be done with it.
import { call, json } from "./api.js";
import { $, $$, say, showWork, warn } from "./dom.js";
import { Findings } from "./findings.js";
import { addressOpened, isEarlier } from "./origin.js";
import { inputOf, isPartial, showSummary } from "./summary.js";
import { explain } from "./words.js";

let shown = null;

class JobView {
  job = null;
  #life = new AbortController();

  constructor(id) {
    this.path = `jobs/${encodeURIComponent(id)}`;
    this.findings = new Findings(this.path, this.#life.signal);
  }

  close() {
    this.#life.abort();
  }

  // Everything that is done for a job fails in the same way.
  async run(action) {
    say($("#job-error"), "");
    try {
      await action(this);
    } catch (error) {
      if (error.name === "AbortError") return;
      const whose = this === shown || !this.job ? "" : `${inputOf(this.job)}: `;
      if (this === shown && ["unknown_job", "not_found"].includes(error.code)) openJob(null);
      $("#welcome").hidden = true;
      warn($("#job-error"), whose + explain(error));
    }
  }

  async follow() {
    for (let query = ""; !query || !this.job.finished_at; query = "?wait=0.5") {
      this.job = await json(this.path + query, { signal: this.#life.signal });
      showSummary(this.job);
      if ($("#job").hidden) reveal();
      await this.findings.catchUp(this.job);
    }
  }

  // `follow` sees it end.
  cancel() {
    return call(`${this.path}/cancel`, { method: "POST" });
  }

  async retry() {
    await call(`${this.path}/retry`, { method: "POST" });
    this.findings.forget(); // The verdicts to come lie between those on show.
    if (this === shown) this.run(() => this.follow());
  }

  async download({ accept, ending }, tell) {
    const name = `verdicts-${this.job.id}${isPartial(this.job) ? "-partial" : ""}.${ending}`;
    const onReceived = (bytes) => tell(`Downloading… ${(bytes / 1e6).toFixed(1)} MB`);
    const href = URL.createObjectURL(await call(`${this.path}/verdicts?spreadsheet=true`, { headers: { Accept: accept }, onReceived }));
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
}

function reveal() {
  $("#job").hidden = false;
  // Whoever has gone on typing keeps their place.
  if (isEarlier() && $("#form").contains(document.activeElement)) return;
  $("#headline").focus({ preventScroll: true });
  $("#job .panel").scrollIntoView({ block: "nearest" });
}

function openJob(id) {
  shown?.close();
  shown = id ? new JobView(id) : null;
  $("#welcome").hidden = Boolean(id);
  $("#job").hidden = true;
  say($("#job-error"), "");
  $("#share").textContent = "Copy link";
  for (const button of $$("[data-action]")) showWork(button, "");
  shown?.run((view) => view.follow());
}

export function openAddress() {
  addressOpened();
  openJob(new URLSearchParams(location.hash.slice(1)).get("job"));
}

const on = (kind, control, action) => control.addEventListener(kind, () => shown?.job && !control.ariaDisabled && shown.run(action));

for (const button of $$("[data-action]")) {
  on("click", button, (view) => {
    // The work goes on when another job is opened, but the button is then that job's.
    const tell = (text) => view === shown && showWork(button, text);
    tell(button.dataset.work);
    return view[button.dataset.action](button.dataset, tell).finally(() => tell(""));
  });
}
on("click", $("#show-more"), ({ findings }) => findings.showMore());
on("change", $("#filter"), ({ findings }) => findings.filter($("#filter").value));
on("change", $("#one-based"), ({ findings }) => findings.renumber());
on("click", $("#share"), async () => {
  await navigator.clipboard.writeText(location.href);
  $("#share").textContent = "Link copied";
});
$("#share").hidden = !navigator.clipboard;
addEventListener("input-changed", () => shown?.job && showSummary(shown.job));
