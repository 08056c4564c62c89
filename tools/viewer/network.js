// A spiking network's neurons, as their pages arrive: ids, positions, groups and columns.

import {Column} from "./columns.js";
import {groupByModel, inkOfGroup} from "./grouping.js";

export class Network {
  grouping = null;  // by the model's groups, once it is ready
  #pages = new Set();
  #known = 0;
  #groups = [];

  constructor(name, description) {
    this.name = name;
    this.size = description.neurons;
    this.positions = description.positions ? new Float32Array(2 * this.size) : null;
    this.ids = new Array(this.size).fill("");
    this.columns = (description.columns ?? []).map((column) => new Column(column, this.size));
    this.columnsError = description.columns_error;
    this.#groups = description.groups.map(({name}) => ({name, members: []}));
    // Colours go to groups in the model's order, whichever card asks first.
    for (const group of this.#groups) inkOfGroup(this, group.name);
  }

  get ready() {
    return this.grouping !== null;
  }

  get progress() {
    return this.#known / this.size;
  }

  get readyColumns() {
    return this.columns.filter((column) => column.ready);
  }

  takePage({first, ids, positions, groups}) {
    if (this.ready || this.#pages.has(first)) return;
    ids.forEach((id, i) => (this.ids[first + i] = `${id}`));
    positions.forEach(([x, y], i) => this.positions.set([x ?? NaN, y ?? NaN], 2 * (first + i)));
    groups.forEach((runs, group) => {
      for (const [start, length] of runs) {
        const end = Math.min(start + length, this.size);
        for (let neuron = start; neuron < end; neuron++) this.#groups[group].members.push(neuron);
      }
    });
    this.#pages.add(first);
    this.#known += ids.length;
    if (this.#known < this.size) return;
    for (const {members} of this.#groups) members.sort((a, b) => a - b);
    this.grouping = groupByModel(this, this.#groups);
  }

  // A neuron's groups and the cells of its row, as pairs of a name and a text.
  factsOf(neuron) {
    const groups = this.grouping.groupsOf(neuron).map((group) => group.name).join(", ");
    const cells = this.readyColumns.map((column) => [column.name, column.text(neuron)]);
    return [["group", groups], ...cells.filter(([, text]) => text)];
  }
}
