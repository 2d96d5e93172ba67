// The spec as Python wrote it, and the project's problems. Each sentence and each problem leads to its block.

import { select } from "../actions.js";
import { walkList } from "../keys.js";
import { kindOf } from "../model/kinds.js";
import { find } from "../model/tree.js";
import { notify, state } from "../state.js";

const PROBLEMS_LISTED = 50;

const Sentence = {
  props: { id: String, text: String, family: String, first: Boolean },
  template: `<span class="sentence" :class="{ selected }" :data-family="family" role="link" :tabindex="first || selected ? 0 : -1"
                   @click="click" @keydown.enter.prevent="select(id)">{{ text }}</span>`,
  computed: { selected: ({ id }) => state.selected === id },
  watch: {
    selected: {
      handler(selected) {
        if (selected) this.$el.scrollIntoView({ block: "nearest" });
      },
      flush: "post",
    },
  },
  methods: {
    select,
    click() {
      if (!getSelection().containsNode(this.$el, true) || getSelection().isCollapsed) select(this.id);
    },
  },
};

export default {
  components: { Sentence },
  setup: () => ({ state, select, walkList, PROBLEMS_LISTED }),
  template: `
    <aside id="spec" class="spec" aria-label="Spec" tabindex="-1">
      <header>
        <h2 class="grow">Spec</h2>
        <span v-if="unchecked" class="badge warn">Not checked</span>
        <span v-else-if="!state.problems.length" class="badge good">Complete</span>
        <button class="icon-button" aria-label="Copy the spec" title="Copy the spec" @click="copy">
          <i class="icon" aria-hidden="true">{{ copied ? "check" : "content_copy" }}</i>
        </button>
        <p class="muted small">{{ unchecked ? "As it was when last saved" : "Exactly what authors get" }}</p>
      </header>
      <div class="spec-text" @keydown="walkList($event, '.sentence')">
        <p v-for="(paragraph, p) in paragraphs" :key="paragraph.id" :data-family="paragraph.family"><template
          v-for="(sentence, s) in paragraph.sentences" :key="sentence.id">{{ s ? " " : "" }}<Sentence
          v-bind="sentence" :family="paragraph.family" :first="!p && !s" /></template></p>
        <div v-if="!paragraphs.length" class="muted">Each block that you add becomes a sentence here.</div>
      </div>
      <details v-if="state.problems.length" class="problems" open>
        <summary>{{ state.problems.length }} to fix before a contest</summary>
        <div @keydown="walkList($event, 'button')">
          <button v-for="(problem, i) in state.problems.slice(0, PROBLEMS_LISTED)" :tabindex="i ? -1 : 0"
                  @click="select(problem.id)">{{ problem.message }}</button>
          <p v-if="state.problems.length > PROBLEMS_LISTED" class="muted">and {{ state.problems.length - PROBLEMS_LISTED }} more</p>
        </div>
      </details>
    </aside>`,
  computed: { unchecked: () => state.status === "offline" || state.status === "stuck" },
  data: () => ({ copied: false, paragraphs: [] }),
  watch: {
    // Not a computed value: it would follow the tree, and redraw the whole spec at every keystroke.
    "state.spec": {
      handler(spec) {
        const familyOf = (block) => block && kindOf(block).family;
        this.paragraphs = Object.freeze(
          spec.map((sentences) => ({ id: sentences[0].id, family: familyOf(find(state.root, sentences[0].id)), sentences })),
        );
      },
      immediate: true,
    },
  },
  methods: {
    async copy() {
      try {
        await navigator.clipboard.writeText(state.spec.map((p) => p.map(({ text }) => text).join(" ")).join("\n\n") + "\n");
        this.copied = true;
        setTimeout(() => (this.copied = false), 1500);
      } catch {
        getSelection().selectAllChildren(this.$el.querySelector(".spec-text"));
        notify("The browser does not let this page copy. The spec is selected: press Ctrl+C.");
      }
    },
  },
};
