// One press does one thing. Loaded on every page; `widgets.once` is the server's half.
//
// The second click of a double click is dropped, wherever it lands: the first may have put another control under the
// pointer. So is the repeat of a held Enter. A control with `data-repeats` is meant to be pressed again and again.

const GUARDED = ":is(button, a.button, .q-menu .q-item, .q-dialog__backdrop, .menu-backdrop):not([data-repeats], .q-btn)";
const LEAVING_MS = 30_000; // after this, a page that was to be left has evidently stayed

function drop(event) {
  if (!event.target.closest?.(GUARDED)) return;
  event.preventDefault();
  event.stopPropagation();
}

for (const type of ["mousedown", "click"]) addEventListener(type, (event) => event.detail > 1 && drop(event), true);
addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && drop(event), true);

/** Wrap an action so that calls are ignored while it runs. If it returns an address, the browser goes there. */
export function oneAtATime(action) {
  let busyUntil = 0;
  return async (...values) => {
    if (Date.now() < busyUntil) return;
    busyUntil = Infinity;
    let address;
    try {
      address = await action(...values);
    } finally {
      busyUntil = address ? Date.now() + LEAVING_MS : 0;
    }
    if (address) location.assign(address);
  };
}
