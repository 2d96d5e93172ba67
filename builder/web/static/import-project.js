// Making a project from a file, chosen or dropped on the page, and opening it. The server tells the formats apart.

import { oneAtATime } from "./presses.js";

const SUFFIXES = [".json", ".jsonl", ".ndjson", ".yaml", ".yml"];

/** What could not be carried over into a project. It is kept until the user has dismissed it. */
export const importNotices = {
  key: (id) => `teachback:imported:${id}`,
  read: (id) => JSON.parse(sessionStorage.getItem(importNotices.key(id))) ?? [],
  dismiss: (id) => sessionStorage.removeItem(importNotices.key(id)),
};

export function importProject() {
  const chooser = Object.assign(document.createElement("input"), { type: "file", accept: SUFFIXES.join() });
  chooser.addEventListener("change", () => upload(chooser.files[0]));
  chooser.click();
}

const upload = oneAtATime(async (file) => {
  try {
    const response = await fetch(`/api/projects?origin=${encodeURIComponent(file.name)}`, { method: "POST", body: file });
    const answer = await response.json();
    if (!response.ok) return refuse(answer.error);
    sessionStorage.setItem(importNotices.key(answer.id), JSON.stringify(answer.notices));
    return `/projects/${answer.id}`;
  } catch (error) {
    console.warn(error);
    refuse("The server did not take the file. Check that it is running, and try again.");
  }
});

function refuse(message) {
  Quasar.Notify.create({ message, type: "negative", multiLine: true, actions: [{ label: "Close", color: "white" }], timeout: 15000 });
}

/** A file that nothing else on the page takes would be opened by the browser, in place of the app. */
function onFileDrag(event) {
  if (event.defaultPrevented || !event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  const [file, ...more] = event.dataTransfer.files;
  if (event.type !== "drop" || !file) return;
  if (more.length) refuse("Drop one file at a time.");
  else if (SUFFIXES.some((suffix) => file.name.toLowerCase().endsWith(suffix))) upload(file);
  else refuse(`${file.name} cannot start a project, which takes JSON, JSON Lines or YAML. To attach data, drop it on a Data block.`);
}

addEventListener("dragover", onFileDrag);
addEventListener("drop", onFileDrag);
