// Calls to the gateway. One that is refused for its token asks for it, and is sent again.
import { $, say } from "./dom.js";

let asking = null;

function askForToken(wasWrong) {
  asking ??= new Promise((resolve) => {
    const dialog = $("#login");
    if (wasWrong) say($("#login-note"), "That token was not accepted. Try again.");
    dialog.addEventListener("close", () => {
      sessionStorage.setItem("token", $("#token").validity.valid ? $("#token").value : "");
      $("#token").value = "";
      asking = null;
      resolve();
    }, { once: true });
    dialog.showModal();
  });
  return asking;
}

export async function call(path, options = {}) {
  for (;;) {
    const token = sessionStorage.getItem("token");
    const headers = { ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) };
    const response = await fetch(`v1/${path}`, { ...options, headers }).catch(() => {
      throw new Error("the gateway cannot be reached");
    });
    if (response.ok) return response;
    if (response.status !== 401) {
      const problem = await response.json().catch(() => ({ detail: response.statusText }));
      throw Object.assign(new Error(problem.detail), { code: problem.code });
    }
    if (token === sessionStorage.getItem("token")) await askForToken(Boolean(token));
  }
}

export const json = async (path, options) => (await call(path, options)).json();
