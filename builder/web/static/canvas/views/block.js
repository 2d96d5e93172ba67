// One block and, inside its mouth, its children.

import { collapse, put } from "../actions.js";
import { attach, readable } from "../attach.js";
import { drag } from "../drag.js";
import { fileField, headField, holdsBlocks, kindOf, newBlock, registry, title } from "../model/kinds.js";
import { hasRoom } from "../model/rules.js";
import { flatten } from "../model/tree.js";
import { advice, places, state } from "../state.js";
import FieldView from "./field.js";

export default {
  name: "BlockView",
  components: { FieldView },
  props: { block: Object },
  data: () => ({ underFile: false }),
  template: `
    <div class="block" :class="{ holder, selected, changed, lifted, collapsed: block.collapsed, faulty: problem, 'under-file': underFile }"
         role="group" tabindex="-1" aria-roledescription="block" :aria-label="title" :aria-description="problem || null"
         :data-block="block.id" :data-kind="block.kind" :data-family="kind.family" v-on="fileEvents">
      <div class="block-head">
        <button class="block-fold" tabindex="-1" data-repeats :aria-expanded="!block.collapsed"
                :aria-label="(block.collapsed ? 'Expand ' : 'Collapse ') + title" @click="collapse(block)" />
        <span class="block-label">{{ kind.label }}</span>
        <button v-if="place" class="block-place" tabindex="-1" aria-haspopup="menu" title="Its place in the spec"
                :aria-label="'Place ' + place + ' in the spec'" @click="openMenu('order')">{{ place }}</button>
        <FieldView v-if="head" v-bind="bind(head)" />
        <span v-else class="block-summary">{{ block.collapsed ? summary : "" }}</span>
        <span v-if="hiddenProblems" class="block-count" role="img" :aria-label="hiddenProblems + ' to fix'">{{ hiddenProblems }}</span>
        <button class="block-more" tabindex="-1" aria-haspopup="menu" :aria-label="'Help and actions for ' + title" @click="openMenu('main')" />
      </div>
      <template v-if="!block.collapsed">
        <FieldView v-for="field in body" :key="field.name" v-bind="bind(field)" />
        <div v-if="options.length" class="block-options"><FieldView v-for="field in options" :key="field.name" v-bind="bind(field)" /></div>
        <p v-if="problem" class="block-problem">{{ problem }}</p>
        <template v-if="holder">
          <div class="block-mouth"><BlockView v-for="child in block.children" :key="child.id" :block="child" /></div>
          <div class="block-foot">
            <button v-for="extra in extras" :key="extra.name" tabindex="-1" :title="extra.help"
                    :aria-label="'Add ' + extra.label + ' to ' + title" @click="add(extra.name)">+ {{ extra.label }}</button>
          </div>
        </template>
      </template>
    </div>`,
  computed: {
    kind: ({ block }) => kindOf(block),
    title: ({ block }) => title(block),
    holder: ({ kind }) => holdsBlocks(kind),
    head: ({ kind }) => headField(kind),
    body: ({ kind, head }) => kind.fields.filter((field) => field !== head && field.required),
    options: ({ kind }) => kind.fields.filter((field) => !field.required),
    summary: ({ block, kind }) => kind.fields.map((field) => readable(field, block.values[field.name])).join(" ").slice(0, 80),
    fileEvents: ({ kind, onFileDrag }) => (fileField(kind) ? { dragover: onFileDrag, dragleave: onFileDrag, drop: onFileDrag } : {}),
    extras: ({ block, kind }) => Object.keys(kind.accepts).filter((name) => hasRoom(block, name)).map((name) => registry.kinds[name]),
    selected: ({ block }) => state.selected === block.id,
    changed: ({ block }) => state.changed === block.id,
    place: ({ block }) => places.value.get(block.id),
    lifted: ({ block }) => drag.block?.id === block.id,
    problem: ({ block }) => advice.value.get(block.id),
    hiddenProblems: ({ block }) => (block.collapsed ? flatten(block).filter(({ id }) => advice.value.has(id)).length : 0),
  },
  methods: {
    collapse,
    bind(field) {
      const label = field.label === this.kind.label ? field.label : `${this.kind.label} ${field.label.toLowerCase()}`;
      return { owner: this.block.id, field, label, value: this.block.values[field.name] ?? "" };
    },
    add(kind) {
      put(newBlock(kind), this.block);
    },
    onFileDrag(event) {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      this.underFile = event.type === "dragover";
      if (event.type !== "drop") return;
      if (this.block.collapsed) collapse(this.block, false);
      attach(this.block.id, [...event.dataTransfer.files]);
    },
    openMenu(page) {
      state.menu = { id: this.block.id, page };
    },
  },
};
