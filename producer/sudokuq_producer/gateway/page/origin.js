// Which input a result belongs to. The form's input has a stamp, which every change renews, and a
// job made from it has that stamp in its entry of the history. A job opened by a link has none.
import { recall, remember } from "./memory.js";

export const inputStamp = () => recall("stamp");
export const isForInput = () => Boolean(history.state) && history.state.stamp === inputStamp();
export const isEarlier = () => Boolean(history.state) && !isForInput();

export function inputChanged() {
  remember("stamp", crypto.getRandomValues(new Uint32Array(4)).join("-"));
  dispatchEvent(new Event("input-changed"));
}

// Whatever is on show, even by a link, must not pass for the answer to this check.
export function checkBegun() {
  if (!history.state) history.replaceState({}, "");
  inputChanged();
}

export const checkAccepted = (id) => history.pushState({ stamp: inputStamp() }, "", `#job=${id}`);
