// A block's help and actions. Its pages are "main", "add", "move" and "order", and "home" for a block from the tray.

import { collapse, duplicate, peersOf, put, remove, reorder, select } from "../actions.js";
import { walkList } from "../keys.js";
import { kindOf, newBlock, registry, title } from "../model/kinds.js";
import { hasRoom, legalParents } from "../model/rules.js";
import { parentOf, pathTo } from "../model/tree.js";
import { places, state } from "../state.js";
import { elementOf } from "../viewport.js";

const NOTHING = { add: "Nothing more fits in this block.", move: "No other block has room for this one." };
const LEADS = { order: "Choose its place in the spec.", home: "Several blocks can take it. Choose one." };

const PAGES = {
  main: (block) => [
    ...(PAGES.add(block).length ? [{ label: "Add inside…", key: "A", page: "add" }] : []),
    { label: "Move to…", key: "M", page: "move" },
    ...(places.value.has(block.id) ? [{ label: "Place in the spec…", page: "order" }] : []),
    { label: "Move up", key: "Alt ↑", run: () => reorder(block, -1) },
    { label: "Move down", key: "Alt ↓", run: () => reorder(block, 1) },
    { label: block.collapsed ? "Expand" : "Collapse", key: block.collapsed ? "→" : "←", run: () => collapse(block) },
    { label: "Duplicate", key: "D", run: () => duplicate(block, { write: true }) },
    { label: "Delete", key: "Del", run: () => remove(block) },
  ],
  add: (block) =>
    Object.keys(kindOf(block).accepts)
      .filter((kind) => hasRoom(block, kind))
      .map((kind) => ({ label: `Add ${registry.kinds[kind].label}`, run: () => put(newBlock(kind), block) })),
  move: (block) =>
    legalParents(state.root, block)
      .filter((parent) => parent !== parentOf(state.root, block.id))
      .map((parent) => ({ label: path(parent), run: () => put(block, parent) })),
  home: (block) => legalParents(state.root, block).map((parent) => ({ label: `Add to ${path(parent)}`, run: () => put(block, parent) })),
  order: (block) =>
    peersOf(block).map((peer, index, peers) => {
      const step = index - peers.indexOf(block);
      const where = step ? `${step < 0 ? "Before" : "After"} ${title(peer)}` : "Where it is";
      return { label: `${index + 1}. ${where}`, run: () => step && reorder(block, step) };
    }),
};

const path = ({ id }) => pathTo(state.root, id) || "The canvas";

export default {
  props: { block: Object, page: String },
  data: () => ({ corner: {} }),
  template: `
    <div class="menu-backdrop" @mousedown.self.prevent="close" @contextmenu.prevent>
      <div class="block-menu" :style="corner" :data-family="kind.family" role="menu" tabindex="-1"
           :aria-label="kind.label" aria-describedby="block-help"
           @keydown="walkList($event, 'button')" @keydown.esc="close" @keydown.tab.prevent="close">
        <p id="block-help"><b>{{ kind.label }}</b> {{ lead }}</p>
        <button v-for="item in items" role="menuitem" tabindex="-1" @click="choose(item)">
          <span>{{ item.label }}</span><kbd v-if="item.key" aria-hidden="true">{{ item.key }}</kbd>
        </button>
      </div>
    </div>`,
  computed: {
    kind: ({ block }) => kindOf(block),
    items: ({ block, page }) => PAGES[page](block),
    lead: ({ page, items, kind }) => (items.length ? (LEADS[page] ?? kind.help) : NOTHING[page]),
    opener: ({ block, page }) =>
      page === "home"
        ? document.querySelector(`.tray [data-kind="${block.kind}"]`)
        : elementOf(block.id).querySelector(page === "order" ? ".block-place" : ".block-more"),
  },
  mounted() {
    const menu = this.$el.firstElementChild;
    const anchor = this.opener.getBoundingClientRect();
    const within = (start, size, room) => `${Math.max(8, Math.min(start, room - size - 8))}px`;
    this.corner = {
      left: within(anchor.left, menu.offsetWidth, innerWidth),
      top: within(anchor.bottom + 4, menu.offsetHeight, innerHeight),
    };
    (menu.querySelector("button") ?? menu).focus({ preventScroll: true });
  },
  methods: {
    walkList,
    close() {
      state.menu = null;
      if (this.page === "home") this.opener.focus();
      else select(this.block.id, { pan: false });
    },
    choose({ page, run }) {
      if (page) return (state.menu = { id: this.block.id, page });
      this.close();
      run();
    },
  },
};
