// The buttons in the board's corner: zoom, tidy, and the list of keys.

import { tidy } from "../actions.js";
import { SHORTCUTS } from "../keys.js";
import { fit, view, zoomBy } from "../viewport.js";
import IconButton from "./icon-button.js";

export default {
  components: { IconButton },
  setup: () => ({ SHORTCUTS, fit, tidy, view, zoomBy }),
  template: `
    <div class="controls">
      <IconButton icon="remove" label="Zoom out" data-repeats @click="zoomBy(1 / 1.2)" />
      <button class="zoom" title="Actual size" @click="zoomBy(1 / view.zoom)">{{ Math.round(view.zoom * 100) }}%<span class="visually-hidden">, go to actual size</span></button>
      <IconButton icon="add" label="Zoom in" data-repeats @click="zoomBy(1.2)" />
      <span class="divider" />
      <IconButton icon="fit_screen" label="Show everything" @click="fit()" />
      <IconButton icon="auto_awesome_mosaic" label="Tidy" @click="tidy" />
      <IconButton icon="keyboard" label="Keys" @click="$refs.keys.showModal()" />
      <dialog ref="keys" class="keys" aria-label="Keys" @click.self="$refs.keys.close()">
        <div class="stack">
          <div class="cluster spread"><h2>Keys</h2><IconButton icon="close" label="Close" @click="$refs.keys.close()" /></div>
          <dl>
            <template v-for="[keys, effect] in SHORTCUTS"><dt><kbd v-for="key in keys">{{ key }}</kbd></dt><dd>{{ effect }}</dd></template>
          </dl>
        </div>
      </dialog>
    </div>`,
};
