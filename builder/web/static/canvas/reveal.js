// Letting the user see a block.

import { commit } from "./autosave.js";
import { lineage } from "./model/tree.js";
import { state } from "./state.js";
import { bringIntoView, elementOf } from "./viewport.js";

/** Expand a block and all that it is in. This is not a step that can be undone. */
export const unfold = (id) =>
  commit(lineage(state.root, id).slice(0, -1).map((block) => ({ type: "collapse", id: block.id, collapsed: false })));

/** Pan to a block, once the canvas has been laid out. */
export async function panTo(id) {
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  if (elementOf(id)) bringIntoView(elementOf(id));
}
