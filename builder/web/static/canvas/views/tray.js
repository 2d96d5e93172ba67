// Every kind of block, to drag or to click, with help on the one at hand.

import { add } from "../actions.js";
import { drag, dragBlock } from "../drag.js";
import { walkList } from "../keys.js";
import { mainKinds, newBlock, registry } from "../model/kinds.js";
import { homes } from "../model/rules.js";
import { state } from "../state.js";

export default {
  data: () => ({ current: mainKinds()[0], explained: null, top: 0 }),
  template: `
    <aside class="tray" aria-label="Blocks">
      <div class="tray-list" role="toolbar" aria-orientation="vertical" aria-label="Add a block"
           @keydown="walkList($event, 'button')" @pointerleave="explained = null" @focusout="explained = null">
        <div v-for="family in families" class="tray-family" :data-family="family[0].family">
          <button v-for="(kind, i) in family" :class="i ? 'tray-detail' : 'tray-main'" :data-kind="kind.name"
                  :tabindex="kind.name === current ? 0 : -1" :aria-label="'Add ' + kind.label" :aria-description="kind.help"
                  @pointerdown.left="dragBlock($event, newBlock(kind.name))" @click="add(kind.name)"
                  @pointerenter="explain(kind, $event)" @focus="explain(kind, $event); current = kind.name">{{ kind.label }}</button>
        </div>
      </div>
      <p class="tray-hint">Drag a block onto the canvas, or click to add it.</p>
      <p v-if="explained && idle" class="tray-help" :style="{ '--top': top + 'px' }">
        <b>{{ explained.label }}</b> {{ explained.help }} It goes {{ homes(explained.name) }}.
      </p>
    </aside>`,
  computed: {
    idle: () => !drag.block && !state.menu,
    families: () =>
      mainKinds()
        .map((name) => registry.kinds[name])
        .map((main) => [main, ...Object.values(registry.kinds).filter((kind) => kind.family === main.family && kind !== main)]),
  },
  methods: {
    add,
    dragBlock,
    homes,
    newBlock,
    walkList,
    explain(kind, { target }) {
      Object.assign(this, { explained: kind, top: target.getBoundingClientRect().top - this.$el.getBoundingClientRect().top });
    },
  },
};
