// One value of a block, edited in place.

import { write } from "../actions.js";
import FileField from "./file-field.js";

export default {
  components: { FileField },
  props: { owner: String, field: Object, value: String, label: String },
  template: `
    <select v-if="field.control === 'choice'" class="field" :aria-label="label" :value="value" @change="change">
      <option v-for="(text, choice) in field.choices" :value="choice">{{ text }}</option>
    </select>
    <label v-else-if="field.control === 'flag'" class="flag">
      <input type="checkbox" :aria-label="label" :checked="value === 'yes'" @change="tick">{{ field.label.toLowerCase() }}
    </label>
    <FileField v-else-if="field.control === 'file'" :owner="owner" :value="value" :label="label" />
    <span v-else-if="field.control === 'prose'" class="growing" :data-text="value">
      <textarea class="field" rows="1" :aria-label="label" :placeholder="field.placeholder" :value="value" @input="change" />
    </span>
    <input v-else class="field" :class="field.control" :aria-label="label" :placeholder="field.placeholder" :value="value"
           :inputmode="field.control === 'count' ? 'numeric' : null" spellcheck="false" autocomplete="off" @input="change">`,
  methods: {
    tick({ target }) {
      write(this.owner, this.field.name, target.checked ? "yes" : "");
    },
    change({ target }) {
      if (!write(this.owner, this.field.name, target.value)) target.value = this.value;
    },
  },
};
