// Importing a project file, chosen or dropped on the page, and opening the new project.

import { oneAtATime } from "./presses.js";

export function importProject() {
  const chooser = Object.assign(document.createElement("input"), { type: "file", accept: ".json,application/json" });
  chooser.addEventListener("change", () => upload(chooser.files[0]));
  chooser.click();
}

const upload = oneAtATime(async (file) => {
  try {
    const response = await fetch(`/api/projects?origin=${encodeURIComponent(file.name)}`, { method: "POST", body: file });
    const answer = await response.json();
    if (response.ok) return `/projects/${answer.id}`;
    refuse(answer.error);
  } catch (error) {
    console.warn(error);
    refuse("The server did not take the file. Check that it is running, and try again.");
  }
});

const refuse = (message) => Quasar.Notify.create({ message, type: "negative", multiLine: true, closeBtn: "Close", timeout: 15000 });

/** A file that nothing else on the page takes would be opened by the browser, in place of the app. */
function onFileDrag(event) {
  if (event.defaultPrevented || !event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  const [file, ...more] = event.dataTransfer.files;
  if (event.type !== "drop" || !file) return;
  if (more.length) refuse("Drop one project file at a time.");
  else if (/\.json$/i.test(file.name)) upload(file);
  else refuse(`${file.name} is not a project file, which ends in .json. To attach data, drop it on a Data block.`);
}

addEventListener("dragover", onFileDrag);
addEventListener("drop", onFileDrag);
