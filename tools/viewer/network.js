// A spiking network: its neurons, as their pages arrive, and the rates of its groups.

import {History} from "./history.js";

const SMOOTHING_SECONDS = 0.05;

export class Network {
  ready = false;
  #pages = new Map();
  #known = 0;
  #smoothed = null;

  constructor(description, every, periodSeconds) {
    this.size = description.neurons;
    this.positions = description.positions ? new Float32Array(2 * this.size) : null;
    this.ids = new Array(this.size);
    this.periodSeconds = periodSeconds;
    this.rates = new History(every);
    // The last group is of the neurons that are in no other.
    this.groups = [...description.groups, {name: description.groups.length ? "others" : "all"}].map(
        ({name}, number) => ({name, number, members: []}));
  }

  get progress() {
    return this.#known / this.size;
  }

  takePage(page) {
    if (this.ready || this.#pages.has(page.first)) return;
    this.#pages.set(page.first, page);
    this.#known += page.ids.length;
    if (this.#known >= this.size) this.#assemble();
  }

  #assemble() {
    for (const page of [...this.#pages.values()].sort((a, b) => a.first - b.first)) {
      page.ids.forEach((id, i) => (this.ids[page.first + i] = id));
      page.positions.forEach(
          ([x, y], i) => this.positions.set([x ?? NaN, y ?? NaN], 2 * (page.first + i)));
      page.groups.forEach((runs, group) => {
        for (const [first, length] of runs) {
          const end = Math.min(first + length, this.size);
          for (let neuron = first; neuron < end; neuron++) this.groups[group].members.push(neuron);
        }
      });
    }
    this.#pages.clear();
    this.#classify();
    this.ready = true;
  }

  // Neurons that are in the same groups are of one class, so a spike is counted once.
  #classify() {
    this.classOf = new Uint32Array(this.size);
    this.classes = [[]];
    const join = (group) => {
      const joined = new Map();
      for (const neuron of group.members) {
        const old = this.classOf[neuron];
        if (!joined.has(old)) joined.set(old, this.classes.push([...this.classes[old], group]) - 1);
        this.classOf[neuron] = joined.get(old);
      }
    };
    this.groups.forEach(join);
    const rest = this.groups.at(-1);
    this.classOf.forEach((number, neuron) => number || rest.members.push(neuron));
    join(rest);
    this.groups = this.groups.filter((group) => group.members.length);
    this.groups.forEach((group, number) => (group.number = number));
    for (const groups of this.classes) groups.sort((a, b) => a.members.length - b.members.length);
  }

  // The smallest comes first.
  groupsOf(neuron) {
    return this.classes[this.classOf[neuron]];
  }

  describe(neuron) {
    const names = this.groupsOf(neuron).map((group) => group.name);
    return `neuron ${this.ids[neuron]}\n${names.join(", ")}`;
  }

  takeSpikes(tick, neurons) {
    if (!this.ready) return;
    const counts = new Uint32Array(this.classes.length);
    for (let i = 0; i < neurons.length; i++) counts[this.classOf[neurons[i]]]++;
    const hertz = new Float32Array(this.groups.length);
    counts.forEach((count, number) => {
      for (const group of this.classes[number])
        hertz[group.number] += count / group.members.length / this.periodSeconds;
    });
    const share = 1 - Math.exp((-this.rates.every * this.periodSeconds) / SMOOTHING_SECONDS);
    const old = this.#smoothed ?? hertz;
    this.#smoothed = hertz.map((rate, i) => old[i] + share * (rate - old[i]));
    this.rates.add(tick, this.#smoothed);
  }
}
