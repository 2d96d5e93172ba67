// The project's name, whether it is saved, and what can be done with it as a whole.

import { future, past, perform, redo, undo } from "../history.js";
import { registry } from "../model/kinds.js";
import { draftEnvironment, draftExam, exportProject, openCopy, runContest } from "../project-file.js";
import { arriving, state } from "../state.js";
import IconButton from "./icon-button.js";
import Imported from "./imported.js";
import Obstacle from "./obstacle.js";

const STATUS = {
  saved: { label: "Saved", icon: "check" },
  reading: { label: "Reading a file…", icon: "sync" },
  saving: { label: "Saving…", icon: "sync" },
  offline: { label: "Offline: changes wait in this browser", icon: "cloud_off" },
  stuck: { label: "Not saved", icon: "error_outline" },
};

export default {
  components: { IconButton, Imported, Obstacle },
  setup: () => ({ state, past, future, registry, undo, redo, draftEnvironment, draftExam, exportProject, openCopy, runContest }),
  data: () => ({ blank: null }), // what the name field holds while that is no name
  template: `
    <div class="toolbar">
      <h1 class="visually-hidden">{{ name }}</h1>
      <input class="project-name" aria-label="Project name" :class="{ changed: state.changed === state.root.id }" :maxlength="registry.limits.name" :value="blank ?? name"
             @input="rename" @blur="blank = null" @keydown.enter="$event.target.blur()">
      <span class="save-status" :data-status="phase" :role="state.status === 'offline' ? 'alert' : null">
        <i class="icon" aria-hidden="true">{{ status.icon }}</i><span>{{ status.label }}</span>
      </span>
      <IconButton icon="undo" label="Undo" data-repeats :disabled="!past.length" @click="undo" />
      <IconButton icon="redo" label="Redo" data-repeats :disabled="!future.length" @click="redo" />
      <span class="divider" />
      <IconButton icon="file_copy" label="Make a copy" @click="openCopy" />
      <IconButton icon="file_download" label="Export" @click="exportProject" />
      <button class="button" title="Have one author write an environment, with no training" @click="draftEnvironment">Draft</button>
      <button class="button" title="Have a model write a sealed benchmark for this project" @click="draftExam">Draft an exam</button>
      <button class="button primary" @click="runContest"><i class="icon" aria-hidden="true">play_arrow</i>Run a contest</button>
    </div>
    <div class="banners"><Obstacle v-if="state.status === 'stuck'" /><Imported /></div>`,
  computed: {
    name: () => state.root.name,
    phase: () => (state.status === "saved" && arriving.value.length ? "reading" : state.status),
    status: ({ phase }) => STATUS[phase] ?? STATUS.saving,
  },
  watch: {
    name: { handler: (name) => (document.title = `${name} · Teachback`), immediate: true },
  },
  methods: {
    rename({ target: { value } }) {
      this.blank = value.trim() ? null : value;
      if (value.trim()) perform({ type: "rename", value: value.toWellFormed(), was: this.name });
    },
  },
};
