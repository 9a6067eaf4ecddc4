import { pause } from "./dom.js";
import "./form.js";
import { openAddress } from "./job.js";
import { listRecent, refreshRecent } from "./recent.js";
import { refreshStrip } from "./strip.js";

addEventListener("popstate", openAddress);
openAddress();
listRecent();
for (; ; await pause(2)) await Promise.all([refreshStrip(), refreshRecent()]);
