// Calls to the gateway. Every one waits out an outage, and asks for the token if it needs one.
import { $, pause, say } from "./dom.js";
import { recall, remember } from "./memory.js";

const LONGEST_URL = 60_000;
const LONGEST_PAUSE_SECONDS = 15;
// A call that is cut off so often, while the gateway answers others, will never get through.
const MOST_CUTS = 3;
// Why calls are waiting. The banner shows for as long as one is.
const troubles = new Set();
let asking = null;
let watching = null;

const failure = (code, cause, retryable = false) => Object.assign(new Error(cause), { code, cause, retryable });
export const refusal = (cause) => failure("bad_input", cause);
const parse = async (blob) => JSON.parse(await blob.text());

function askForToken(wasWrong) {
  asking ??= new Promise((resolve) => {
    const dialog = $("#login");
    say($("#login-error"), wasWrong ? "That token was not accepted. Try again." : "");
    dialog.addEventListener("close", () => {
      remember("token", $("#token").validity.valid ? $("#token").value : "");
      $("#token").value = "";
      asking = null;
      resolve();
    }, { once: true });
    dialog.showModal();
  });
  return asking;
}

// Not `fetch`, which cannot tell how far an upload is.
function send(path, { method = "GET", body, headers, signal, onSent, onReceived }, token) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const request = Object.assign(new XMLHttpRequest(), { responseType: "blob" });
    const abort = () => request.abort();
    let isBegun = false;
    request.open(method, `v1/${path}`);
    const all = { ...headers, ...(token && { Authorization: `Bearer ${token}` }) };
    for (const [name, value] of Object.entries(all)) request.setRequestHeader(name, value);
    if (onSent) request.upload.onprogress = ({ loaded, total }) => onSent(loaded / total);
    request.onreadystatechange = () => (isBegun ||= request.status === 200);
    request.onprogress = ({ loaded }) => isBegun && onReceived?.(loaded);
    request.onload = () => resolve(request);
    request.onabort = () => reject(signal?.reason ?? failure("stopped", "the browser stopped the request", true));
    request.onerror = () => reject(isBegun && onReceived
      ? failure("broken_off", "the download broke off, so nothing was saved; try it again")
      : failure("cut", "the gateway cannot be reached", true));
    request.onloadend = () => signal?.removeEventListener("abort", abort);
    signal?.addEventListener("abort", abort);
    request.send(body);
  });
}

async function attempt(path, options) {
  for (;;) {
    const token = recall("token");
    const { status, response } = await send(path, options, token);
    if (status < 300) return response;
    if (status !== 401) {
      const fromAProxy = failure("proxy", `the gateway's address answered ${status}`, status >= 502);
      throw Object.assign(fromAProxy, await parse(response).catch(() => ({})));
    }
    if (token === recall("token")) await askForToken(Boolean(token));
  }
}

// One small request asks for all that wait, so that no upload is sent again in vain.
async function untilBack() {
  while (await attempt("status", {}).then(() => false, (error) => error.retryable)) await pause(1);
  watching = null;
}

function showTroubles() {
  const [first] = troubles;
  const state = first?.code === "backlog_full" ? "busy" : "unavailable";
  say($("#outage"), first ? `The service is ${state}: ${first.cause}. Trying again…` : "");
}

async function waitOut(error, seconds, signal) {
  const over = () => troubles.delete(error) && showTroubles();
  troubles.add(error);
  showTroubles();
  signal?.addEventListener("abort", over);
  await pause(seconds);
  await (watching ??= untilBack());
  signal?.removeEventListener("abort", over);
  over();
}

// Gives the answer's body, as a Blob. It tries until it has one, is refused for good, or `signal` ends it.
export async function call(path, options = {}) {
  if (path.length > LONGEST_URL) throw refusal("these rules are too long to send; put them in a file with their board");
  for (let tries = 1, cuts = 0; ; tries += 1) {
    try {
      return await attempt(path, options);
    } catch (error) {
      if (!error.retryable || options.signal?.aborted) throw error;
      if (error.code === "cut" && ++cuts === MOST_CUTS) throw failure("cut", "the connection is cut each time that this is sent");
      options.onWait?.();
      await waitOut(error, Math.min(tries ** 2 / 2, LONGEST_PAUSE_SECONDS), options.signal);
    }
  }
}

export async function json(path, options = {}) {
  const answer = await parse(await call(path, options));
  options.signal?.throwIfAborted();
  return answer;
}
