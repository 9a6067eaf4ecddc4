// Which input a result belongs to. The form's input has a stamp, which every change renews. A job's
// entry in the history has the stamp of when it was opened, and says whether it came from the form.
import { recall, remember } from "./memory.js";

export const inputStamp = () => recall("stamp");
export const isEarlier = () => history.state?.stamp !== inputStamp();
export const isForInput = () => !isEarlier() && history.state.isFromForm;

export function inputChanged() {
  remember("stamp", crypto.getRandomValues(new Uint32Array(4)).join("-"));
  dispatchEvent(new Event("input-changed"));
}

export const checkAccepted = (id) => history.pushState({ stamp: inputStamp(), isFromForm: true }, "", `#job=${id}`);
export const addressOpened = () => history.replaceState(history.state ?? { stamp: inputStamp() }, "");
