// Keeping the user's place while another tab's changes are drawn. A browser takes the focus from an element that moves.

import { nextTick } from "vue";
import { elementOf } from "./viewport.js";

const controlsOf = (block) => [block, ...block.querySelectorAll("input, textarea, select, button")];

/** Call before the tree changes. Once it is drawn, the same field of the same block has the focus and the selection. */
export async function keepCaret() {
  const active = document.activeElement;
  const owner = active?.closest(".board [data-block]");
  if (!owner) return;
  const { selectionStart, selectionEnd, selectionDirection, ariaLabel } = active;
  await Promise.resolve(); // the change comes first, so that the next tick is the one that draws it
  await nextTick();
  const block = elementOf(owner.dataset.block);
  if (!block || document.activeElement !== document.body) return;
  const control = active.isConnected ? active : (controlsOf(block).find((one) => one.ariaLabel === ariaLabel) ?? block);
  control.focus({ preventScroll: true });
  if (Number.isInteger(selectionStart)) control.setSelectionRange?.(selectionStart, selectionEnd, selectionDirection);
}
