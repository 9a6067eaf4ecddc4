// The form: its three ways to enter boards, the rules, and submitting.
import { json } from "./api.js";
import { squarestBox } from "./board.js";
import { $, $$, say, sentence } from "./dom.js";
import { Editor } from "./editor.js";

const EXAMPLE = "53..7....6..195....98....6.8...6...34..8.3..15...2...6.6....28....419..5....8..79";
const FILE_OPTIONS = ["field", "givens_field", "id_field", "symbols"];
const form = $("#form");
const controls = form.elements;
const editor = new Editor($("#editor"));

function showMode(mode) {
  controls.mode.value = mode;
  for (const part of $$("[data-mode]")) part.hidden = part.dataset.mode !== mode;
  say($("#file-name"), $("#file").files[0]?.name ?? "Drop a file here, or choose one");
}

// Only the editor's outlines follow from this. The gateway judges whether the rules make sense.
function shapeEditor() {
  const labels = [...controls.regions.value.replace(/\s/g, "")];
  const [, rows, columns] = controls.box.value.match(/^(\d+)x(\d+)$/) ?? [];
  const sizes = [Number(controls.size.value), rows * columns, Math.sqrt(labels.length), 9];
  const size = sizes.find((n) => Number.isInteger(n) && n >= 4 && n <= 25);
  const box = rows * columns === size ? [Number(rows), Number(columns)] : squarestBox(size);
  editor.shape({ size, box, regions: labels.length === size * size ? labels : null });
}

function request() {
  const mode = controls.mode.value;
  const unused = ["mode", ...(mode === "type" ? FILE_OPTIONS : [])];
  const options = [...new FormData(form)].filter(([name, value]) => value.trim() && !unused.includes(name));
  const body = {
    type: () => JSON.stringify({ boards: [editor.board] }),
    paste: () => $("#text").value,
    file: () => $("#file").files[0],
  }[mode]();
  if (!body) throw new Error(mode === "file" ? "choose a file first" : "paste some boards first");
  const type = mode === "type" ? "application/json" : "application/octet-stream";
  return [`jobs?${new URLSearchParams(options)}`, { method: "POST", body, headers: { "Content-Type": type } }];
}

async function submit(event) {
  event.preventDefault();
  if ($("#check").disabled) return;
  say($("#form-error"), "");
  Object.assign($("#check"), { disabled: true, textContent: "Sending…" });
  try {
    location.hash = `job=${(await json(...request())).id}`;
  } catch (error) {
    say($("#form-error"), sentence(error.message.replace(/^the body: /, "")));
    $("#more").open ||= error.message.includes("--");
  } finally {
    Object.assign($("#check"), { disabled: false, textContent: "Check" });
  }
}

for (let size = 4; size <= 25; size += 1) controls.size.add(new Option(`${size}×${size}`, size));
shapeEditor();
showMode(controls.mode.value);
form.addEventListener("submit", submit);
form.addEventListener("change", ({ target }) => {
  showMode(controls.mode.value);
  if (["size", "box", "regions"].includes(target.name)) shapeEditor();
});
$("#clear").addEventListener("click", () => editor.fill([]));
$("#example").addEventListener("click", () => {
  controls.size.value = controls.box.value = controls.regions.value = "";
  shapeEditor();
  editor.fill(EXAMPLE);
});
$("#editor").addEventListener("paste", (event) => {
  const text = event.clipboardData.getData("text");
  if (text.trim().length <= 2) return;
  event.preventDefault();
  $("#text").value = text; // The gateway's readers know every layout; the grid need not.
  showMode("paste");
  $("#text").focus();
});
for (const kind of ["dragover", "dragleave", "drop"]) {
  addEventListener(kind, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", kind === "dragover");
    if (kind !== "drop") return;
    if (event.dataTransfer.files.length > 1) return say($("#form-error"), "Drop one file at a time");
    $("#file").files = event.dataTransfer.files;
    showMode("file");
    form.requestSubmit();
  });
}
