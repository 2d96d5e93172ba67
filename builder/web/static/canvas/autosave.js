// Keeping this tab and the server in step.
//
// The tab shows `base`, the revision it last saw, with `pending` operations on top. If another tab has saved
// meanwhile, they are replayed on its version. If one of them would overwrite its work, saving stops and the
// user decides. The tab keeps reading meanwhile, so that the conflict shown is the one that stands.

import { readProject, sendOperations, Unreachable } from "./api.js";
import { keepCaret } from "./caret.js";
import { adoptDraft, dropDraft, isLong, keepDraft, sweepDrafts } from "./drafts.js";
import { keyOf } from "./long-values.js";
import { registry } from "./model/kinds.js";
import { applyAll, Refused, replay, sameText } from "./model/operations.js";
import { find, flatten, pathTo, sameContent, toProject, toRoot } from "./model/tree.js";
import { arriving, contents, state } from "./state.js";

const SAVE_DELAY_MS = 120;
const POLL_MS = 2000;
const BATCH = 100;

// `sent` counts the pending operations in a request that has had no answer. The server may or may not have them.
let work = { base: null, revision: 0, pending: [], sent: 0 };
let rival = null; // the saved version that is being merged with, and the user's rulings on its conflicts
let halted = false; // for good: the server refused a change, or this tab's work was given up
let deleted = false;
let closing = false;
let running = null;
let timer = null;

export function startAutosave() {
  setInterval(() => (work.pending.length || !document.hidden) && sync(), POLL_MS);
  document.addEventListener("visibilitychange", sync);
  addEventListener("beforeunload", (event) => {
    if (arriving.value.length || (work.pending.length && (deleted || !remember()))) event.preventDefault();
  });
  addEventListener("pagehide", () => {
    closing = true;
    sync();
  });
  addEventListener("pageshow", (event) => event.persisted && location.reload());
  sweepDrafts();
  return sync();
}

/** Show operations at once and save them soon. Returns the operations that undo them. Throws `Refused`. */
export function commit(operations) {
  const { root, applied, inverse } = applyAll(state.root, operations);
  if (!applied.length) return inverse;
  if (applied.some(carriesFile)) requireRoom(root);
  state.root = root;
  for (const operation of applied) {
    const last = work.pending.length > work.sent && work.pending.at(-1);
    if (!last || !sameText(last, operation)) work.pending.push(operation);
    else if (operation.value === last.was) work.pending.pop();
    else work.pending.splice(-1, 1, { ...operation, was: last.was });
  }
  if (state.status === "saved") state.status = "saving";
  timer ??= setTimeout(sync, SAVE_DELAY_MS);
  return inverse;
}

/** Save now. True if the server then has everything. */
export async function flush() {
  await running;
  await sync();
  return state.status === "saved";
}

/** Settle the conflict that is shown in favour of "mine" or "theirs". All other changes on both sides are kept. */
export function settle(winner) {
  rival.rulings.set(state.conflict.id, winner);
  merge();
  sync();
}

/** Forget this tab's unsaved work. The page must be left or reloaded next. */
export function abandon() {
  halted = true;
  work.pending = [];
  remember();
}

function sync() {
  clearTimeout(timer);
  timer = null;
  remember();
  if (!halted) running ??= exchange().finally(() => (running = null));
  return running;
}

async function exchange() {
  try {
    if (state.conflict || !work.pending.length) await pull();
    while (!halted && !state.conflict && (work.pending.length || (await adopt()))) {
      await push();
      if (deleted) return;
    }
    if (!halted && !deleted && !state.conflict) state.status = "saved";
  } catch (error) {
    if (!(error instanceof Unreachable)) throw error;
    if (!state.conflict) state.status = "offline";
  } finally {
    remember();
  }
}

async function push() {
  work.sent ||= batchLength(work.pending);
  remember();
  const operations = work.pending.slice(0, work.sent);
  const { status, body } = await sendOperations(state.projectId, work.revision, operations);
  if (status === 409) return pull(true);
  halted ||= status !== 200;
  if (status !== 200) return stick(body.error);
  const pending = work.pending.slice(work.sent);
  work = { base: applyAll(work.base, operations).root, revision: body.revision, pending, sent: 0 };
  deleted = false;
  noteFiles(work.base, body.files);
  show(body);
}

/** A packed file travels alone, so that no request passes the server's limit. */
function batchLength(pending) {
  const file = pending.slice(0, BATCH).findIndex(carriesFile);
  return file < 0 ? Math.min(pending.length, BATCH) : Math.max(file, 1);
}

const carriesFile = ({ value, block }) =>
  isLong(value) || (block && flatten(block).some(({ values }) => Object.values(values).some(isLong)));

function requireRoom(root) {
  const { bytes } = registry.limits;
  if (new Blob([JSON.stringify(toProject(root), null, 2)]).size <= bytes) return;
  throw new Refused(`The project would be larger than the limit of ${bytes / 1e6} MB.`);
}

async function pull(whole = false) {
  const known = state.conflict ? rival.body.revision : work.revision;
  const { status, body } = await readProject(state.projectId, whole ? null : known);
  deleted = status === 410;
  if (deleted) stick(body.error);
  if (status === 204 && state.conflict) merge(); // this tab may have taken its change back
  if (status !== 200) return;
  const latest = toRoot(body.project);
  noteFiles(latest, body.files);
  rival = { latest, body, rulings: new Map(state.conflict ? [...rival.rulings].filter(([id]) => unchanged(id, latest)) : []) };
  merge();
}

/** Whether a block is still as it was when the user ruled on it. */
function unchanged(id, latest) {
  const [then, now] = [find(rival.latest, id), find(latest, id)];
  return then && now ? sameContent(then, now) : then === now;
}

function merge() {
  const { latest, body, rulings } = rival;
  try {
    const { root, applied } = replay(latest, work.pending.slice(alreadySaved(latest)), rulings);
    work = { base: latest, revision: body.revision, pending: applied, sent: 0 };
    keepCaret();
    Object.assign(state, { root }, state.conflict && { status: "saving", conflict: null });
    show(body);
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    const { id, overwrites } = error;
    const gone = !find(latest, id) && pathTo(state.root, id);
    stick(gone ? `${gone}, which you changed, was deleted somewhere else.` : error.message, { id, overwrites, theirs: latest });
  }
}

/** How many pending operations `latest` holds already, because a save went through and its answer was lost. */
function alreadySaved(latest) {
  if (!work.sent) return 0;
  const expected = applyAll(work.base, work.pending.slice(0, work.sent)).root;
  return sameContent(expected, latest) && !sameContent(expected, work.base) ? work.sent : 0;
}

/** True if there is work to save afterwards: a draft's, or what was typed while one was being read. */
async function adopt() {
  const draft = !closing && !deleted && (await adoptDraft(state.projectId, () => !work.pending.length));
  if (!draft) return work.pending.length > 0;
  work = draft;
  Object.assign(state, { root: applyAll(work.base, work.pending).root, status: "saving" });
  return true;
}

function remember() {
  if (work.pending.length) return keepDraft(state.projectId, work, closing);
  dropDraft(state.projectId);
  return true;
}

const stick = (obstacle, conflict = null) => Object.assign(state, { status: "stuck", obstacle, conflict });

function noteFiles(root, files) {
  for (const file of files) {
    const value = find(root, file.id).values[file.field];
    if (!contents.has(value)) contents.set(value, file.contents);
    if (isLong(value)) keyOf(value); // stored now, so that the first draft need not wait for it
  }
}

const show = ({ spec, problems }) => Object.assign(state, { spec, problems });
