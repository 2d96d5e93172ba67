// The project as a whole: running, copying and exporting what this tab shows.

import { oneAtATime } from "../presses.js";
import { createCopy, Unreachable } from "./api.js";
import { filesArrive } from "./attach.js";
import { abandon, flush } from "./autosave.js";
import { toProject } from "./model/tree.js";
import { notify, state } from "./state.js";

/** Wait for the files that are being read, so that none is left behind. If one is refused, say so and return false. */
async function whole() {
  const arrived = await filesArrive();
  if (!arrived) notify("A file was not attached. Choose another, or press again to go on without it.");
  return arrived;
}

const leaveOnceSaved = oneAtATime(async (address, what) => {
  if (!(await whole())) return;
  if (await flush()) return address;
  notify(`${what} uses the saved project, and your latest changes are not saved yet.`);
});

export const runContest = () => leaveOnceSaved(`/runs/new?project=${state.projectId}`, "A contest");
export const draftEnvironment = () => leaveOnceSaved(`/projects/${state.projectId}/draft`, "A draft");
export const draftExam = () => leaveOnceSaved(`/projects/${state.projectId}/exam`, "An exam");

/** Open a new project with this tab's blocks. If saving was stuck, that settles it. */
export const openCopy = oneAtATime(async () => {
  if (!(await whole())) return;
  try {
    await flush();
    const { status, body } = await createCopy(toProject(state.root));
    if (status !== 200) return notify(body.error);
    if (state.status === "stuck") abandon();
    return `/projects/${body.id}`;
  } catch (error) {
    if (!(error instanceof Unreachable)) throw error;
    notify("A copy needs the server, which did not answer. Export works without it.");
  }
});

export function discardMine() {
  abandon();
  location.reload();
}

export const exportProject = oneAtATime(async () => {
  if (!(await whole())) return;
  const file = new Blob([JSON.stringify(toProject(state.root), null, 2), "\n"], { type: "application/json" });
  const name = state.root.name.toLowerCase().match(/[\p{L}\p{N}]+/gu)?.join("-").slice(0, 80) ?? "project";
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: `${name}.json` });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
});
