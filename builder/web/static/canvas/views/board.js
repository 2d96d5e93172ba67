// The window on the canvas: main blocks where the layout puts them, and the mark where a dragged one will land.

import { drag, dragBlock, dragCanvas } from "../drag.js";
import { onBoardKey } from "../keys.js";
import { inOrder } from "../model/layout.js";
import { find } from "../model/tree.js";
import { listenForPinch, pinching } from "../pinch.js";
import { boxes, sizes, state } from "../state.js";
import { bringIntoView, fit, onWheel, view } from "../viewport.js";
import BlockView from "./block.js";

const measure = (element) => sizes.set(element.dataset.main, { width: element.offsetWidth, height: element.offsetHeight });
const resizes = new ResizeObserver((entries) => {
  entries.forEach(({ target }) => measure(target));
  requestAnimationFrame(() => entries.forEach(({ target }) => target.toggleAttribute("data-measured", true)));
});
const at = ({ x, y }) => `translate(${x}px, ${y}px)`;

const MainBlocks = {
  components: { BlockView },
  directives: {
    measured: {
      mounted(element) {
        measure(element);
        resizes.observe(element);
      },
      unmounted: (element) => resizes.unobserve(element),
    },
  },
  template: `
    <div v-for="block in blocks" :key="block.id" v-measured class="main-block" :data-main="block.id"
         :style="{ transform: at(boxes.get(block.id)) }"><BlockView :block="block" /></div>`,
  computed: { blocks: () => inOrder(state.root.children), boxes: () => boxes.value },
  methods: { at },
};

const Landing = {
  template: `<div v-if="mark" class="landing" :class="{ between: !mark.height }"
                  :style="{ transform: at(mark), width: mark.width + 'px', height: mark.height + 'px' }" />`,
  computed: { mark: () => drag.target?.mark },
  methods: { at },
};

export default {
  components: { MainBlocks, Landing },
  setup: () => ({ state, view, drag, at, onWheel, onBoardKey }),
  template: `
    <div class="board" :class="{ dragging: drag.block, legal: drag.legal.has(state.root.id) }" tabindex="0"
         role="application" aria-label="Canvas"
         aria-description="Arrow keys go from block to block. Enter edits one, and a question mark opens its menu."
         :style="{ backgroundPosition: view.x + 'px ' + view.y + 'px' }"
         @pointerdown="press" @wheel="onWheel" @keydown="onBoardKey" @focusin="focused" @contextmenu="openMenu">
      <div class="world" :style="{ transform: at(view) + ' scale(' + view.zoom + ')' }"><MainBlocks /><Landing /></div>
      <div v-if="!state.root.children.length && !drag.block" class="empty-state">
        <i class="icon" aria-hidden="true">widgets</i>
        <h2>Drag a block here</h2>
        <p>Begin with one of the solid blocks in the tray. Each brings the details it needs.</p>
      </div>
    </div>`,
  watch: {
    // Set directly: redrawing every legal parent through Vue would be the slowest part of a drop.
    "drag.legal"(legal) {
      for (const element of this.$el.querySelectorAll(legal.size ? ".holder" : "[data-legal]")) {
        element.toggleAttribute("data-legal", legal.has(element.dataset.block));
      }
    },
  },
  mounted() {
    fit({ readable: true });
    listenForPinch(this.$el);
  },
  methods: {
    press(event) {
      if (pinching() || event.button > 1 || event.target.closest("input, textarea, select, button, label")) return;
      const element = event.button === 0 && event.target.closest("[data-block]");
      if (element) dragBlock(event, find(state.root, element.dataset.block), element);
      else dragCanvas(event);
    },
    focused({ target }) {
      state.selected = target.closest("[data-block]")?.dataset.block ?? null;
      if (target.matches(".field:not(:hover)")) bringIntoView(target);
    },
    openMenu(event) {
      const id = !event.target.matches(".field") && event.target.closest("[data-block]")?.dataset.block;
      if (!id) return;
      event.preventDefault();
      state.menu = { id, page: "main" };
    },
  },
};
