import { json } from "./api.js";
import { $, counted, pause, say } from "./dom.js";
import "./form.js";
import { openJob } from "./job.js";

const openAddress = () => openJob(new URLSearchParams(location.hash.slice(1)).get("job"));
addEventListener("hashchange", openAddress);
openAddress();

for (;;) {
  const status = await json("status").catch(() => null);
  const workers = status?.workers;
  say($("#workers"), !status ? "⚠ Service unreachable" : workers ? `● ${counted(workers, "worker")}` : "⚠ No worker is running");
  $("#workers").classList.toggle("trouble", !workers);
  say($("#backlog"), status ? `${counted(status.waiting_boards, "board")} waiting` : "");
  await pause(2);
}
