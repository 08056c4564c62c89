// Which neurons of a network its cards show, in what groups and order, and how much each has fired
// in the time that is in view.

import {groupByColumn} from "./grouping.js";
import {short} from "./look.js";
import {search} from "./search.js";

// Rows would not stand still if they were counted at every frame.
const RECOUNT_MS = 500;

export class Selection {
  // `group` is a column, or null for the model's groups. `sort` is a column, "id" or "rate".
  settings = {query: "", group: null, sort: "id", activeFirst: true};
  chosen = null;   // a neuron
  history = null;  // of the spikes

  // These follow the settings. `version` rises when they change.
  version = 0;
  grouping = null;
  found = null;  // see search()
  size = 0;
  bands = [];  // for each group with a match: `group`, `members`, `active` ones, `spikes`, `rate`

  // These also follow the spikes. `stamp` rises when they change, and is 0 until they are there.
  stamp = 0;
  counts = null;
  seconds = 0;
  active = [];
  ranked = [];  // the bands, in the order in which they get a place

  #changed = true;
  #columns = 0;
  #bandOf = [];
  #counted = {};

  constructor(network, timeline) {
    Object.assign(this, {network, timeline});
  }

  set(changes) {
    Object.assign(this.settings, changes);
    this.#changed = true;
    this.refresh();
    if ("query" in changes && this.found && this.size === 1) this.chosen = this.found.indexOf(1);
  }

  rate(neuron) {
    return this.seconds ? this.counts[neuron] / this.seconds : 0;
  }

  inkOf(neuron) {
    return this.grouping.groupsOf(neuron)[0].ink;
  }

  describe(neuron) {
    const facts = this.network.factsOf(neuron).map(([name, text]) => `${name}: ${text}`);
    return [`neuron ${this.network.ids[neuron]}`, `${short(this.rate(neuron))} Hz`, ...facts].join(
        "\n");
  }

  // What compares two neurons, for a column, "id" or "rate".
  order(by = this.settings.sort) {
    const {counts} = this;
    if (by === "id") return (a, b) => a - b;
    if (by === "rate") return (a, b) => counts[b] - counts[a] || a - b;
    const {ranks, cells} = by;
    return (a, b) => ranks[cells[a]] - ranks[cells[b]] || a - b;
  }

  refresh() {
    const {network, timeline, history} = this;
    if (!network.ready) return;
    const columns = network.readyColumns.length;
    const changed = this.#changed || (this.settings.query && columns !== this.#columns);
    if (changed) this.#select();
    this.#changed = false;
    this.#columns = columns;
    const {end, span} = timeline;
    const last = this.#counted;
    const latest = history.at(end);
    const moved = end !== last.end || span !== last.span || latest !== last.latest;
    const rested = timeline.model.paused || performance.now() - last.time >= RECOUNT_MS;
    if (!changed && !(moved && rested)) return;
    this.#count();
    this.#counted = {end, span, latest, time: performance.now()};
  }

  #select() {
    const {network, settings} = this;
    const found = this.found = search(network, settings.query);
    this.size = found ? found.reduce((a, b) => a + b, 0) : network.size;
    this.grouping = settings.group ? groupByColumn(network, settings.group) : network.grouping;
    this.#bandOf = this.grouping.groups.map(
        (group) =>
            ({group, members: found ? group.members.filter((i) => found[i]) : group.members}));
    this.bands = this.#bandOf.filter(({members}) => members.length);
    this.version++;
  }

  #count() {
    const {network, timeline, found, grouping} = this;
    const counts = this.counts = new Uint32Array(network.size);
    const records = this.history.between(timeline.start + 1, timeline.end);
    for (const {data} of records)
      for (let i = 0; i < data.length; i++) counts[data[i]]++;
    this.seconds = records.length * timeline.model.periodSeconds;
    for (const band of this.bands) Object.assign(band, {active: [], spikes: 0});
    this.active = [];
    for (let neuron = 0; neuron < counts.length; neuron++) {
      if (!counts[neuron] || (found && !found[neuron])) continue;
      this.active.push(neuron);
      for (const {number} of grouping.groupsOf(neuron)) {
        this.#bandOf[number].active.push(neuron);
        this.#bandOf[number].spikes += counts[neuron];
      }
    }
    for (const band of this.bands)
      band.rate = band.spikes ? band.spikes / band.members.length / this.seconds : 0;
    this.ranked =
        this.settings.activeFirst ? [...this.bands].sort((a, b) => b.rate - a.rate) : this.bands;
    this.stamp++;
  }
}

// A page of bands is shown in the groups' own order, so that they do not trade places.
export const inOrder = (bands) => [...bands].sort((a, b) => a.group.number - b.group.number);
