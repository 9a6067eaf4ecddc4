// The latest jobs, where the gateway lets this caller list them.
import { json } from "./api.js";
import { $, element, say } from "./dom.js";
import { openAddress } from "./job.js";
import { headline, inputOf } from "./summary.js";
import { explain, moment } from "./words.js";

const AT_A_TIME = 20;
const LONGEST_PAGE = 1000;
const list = $("#recent-jobs");
let wanted = AT_A_TIME;
let reading = null;

async function read(filter, count, signal) {
  const jobs = [];
  for (let page = {}; page.next !== null && jobs.length < count; jobs.push(...page.jobs)) {
    const query = { ...filter, limit: Math.min(count - jobs.length, LONGEST_PAGE), ...(page.next && { cursor: page.next }) };
    page = await json(`jobs?${new URLSearchParams(query)}`, { signal });
  }
  return jobs;
}

// A link to the address in hand would do nothing.
function reopen({ currentTarget: link }) {
  if (link.hash !== location.hash) return;
  history.replaceState(null, "");
  openAddress();
}

function entry(job) {
  const link = Object.assign(element("a", "", element("bdi", "", inputOf(job))), { href: `#job=${job.id}`, onclick: reopen });
  return Object.assign(element("li", "", link, element("p", "muted")), { id: `recent-${job.id}` });
}

// Entries stay in place, so that a refresh takes neither the focus nor a click from one.
function show(jobs) {
  const ids = new Set(jobs.map(({ id }) => `recent-${id}`));
  for (const item of [...list.children]) if (!ids.has(item.id)) item.remove();
  jobs.forEach((job, at) => {
    const item = document.getElementById(`recent-${job.id}`) ?? list.insertBefore(entry(job), list.children[at] ?? null);
    say(item.lastChild, `${headline(job)} · ${moment(job.created_at)}`);
  });
}

export async function listRecent() {
  reading?.abort();
  const { signal } = (reading = new AbortController());
  const onlyFailed = $("#only-failed").checked;
  try {
    const jobs = await read(onlyFailed ? { state: "failed" } : {}, wanted + 1, signal);
    $("#recent").hidden = false;
    $("#older-jobs").hidden = jobs.length <= wanted;
    show(jobs.slice(0, wanted));
    say($("#recent-note"), jobs.length ? "" : `There are no ${onlyFailed ? "failed " : ""}jobs.`);
  } catch (error) {
    if (signal.aborted) return;
    $("#recent").hidden = error.code === "forbidden";
    say($("#recent-note"), explain(error));
  }
}

export const refreshRecent = () => $("#recent").open && listRecent();

function listAnew() {
  wanted = AT_A_TIME;
  show([]);
  $("#older-jobs").hidden = true;
  say($("#recent-note"), "Loading…");
  return listRecent();
}

$("#recent").addEventListener("toggle", refreshRecent);
$("#only-failed").addEventListener("change", listAnew);
$("#older-jobs").addEventListener("click", () => {
  wanted += AT_A_TIME;
  listRecent();
});
$("#failed").addEventListener("click", async () => {
  $("#only-failed").checked = true;
  await listAnew();
  $("#recent").open = true;
  $("#recent summary").focus();
  $("#recent").scrollIntoView();
});
