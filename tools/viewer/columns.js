// One column of a neuron table, as its pages arrive.

const NUMBER = /^\s*[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?\s*$/i;
const MISSING = /^(na|nan|null|none)?$/i;

// A point in one cell, as FlyWire and neuPrint write it: [352484 175164 229040].
const POINT = /^[[(]\s*([-\d.]+)[\s,]+([-\d.]+)[\s,]+([-\d.]+)\s*[\])]$/;

// L2 comes before L10.
const NATURAL = new Intl.Collator("en", {numeric: true});

export class Column {
  values = [""];  // each text once
  ready = false;
  // If it holds numbers or points: for each axis, a `name` and the `numbers` of the values.
  axes = [];
  #places = new Map([["", 0]]);
  #pages = new Set();
  #known = 0;
  #ranks = null;

  constructor(name, size) {
    this.name = name;
    this.cells = new Uint32Array(size);  // each neuron's value
  }

  get numbers() {
    return this.axes.length === 1 ? this.axes[0].numbers : null;
  }

  text(neuron) {
    return this.values[this.cells[neuron]];
  }

  takePage({first, values, cells}) {
    if (this.ready || this.#pages.has(first)) return;
    const places = values.map((value) => {
      if (!this.#places.has(value)) this.#places.set(value, this.values.push(`${value}`) - 1);
      return this.#places.get(value);
    });
    cells.forEach((cell, i) => (this.cells[first + i] = places[cell]));
    this.#pages.add(first);
    this.#known += cells.length;
    if (this.#known < this.cells.length) return;
    this.#places.clear();
    this.#findAxes();
    this.ready = true;
  }

  #findAxes() {
    const given = this.values.filter((value) => !MISSING.test(value));
    const axis = (name, read) =>
        ({name, column: this, numbers: Float64Array.from(this.values, read)});
    if (!given.length) return;
    if (given.every((value) => NUMBER.test(value)))
      this.axes = [axis(this.name, parseFloat)];
    else if (given.every((value) => POINT.test(value)))
      this.axes = [..."xyz"].map(
          (letter, i) => axis(`${this.name}.${letter}`, (value) => POINT.exec(value)?.[i + 1]));
  }

  // Each value's place when they are sorted, with the missing ones last.
  get ranks() {
    if (this.#ranks) return this.#ranks;
    const {values, numbers} = this;
    const missing = (i) => (numbers ? Number.isNaN(numbers[i]) : !values[i]);
    const compare = (a, b) =>
        numbers ? numbers[a] - numbers[b] : NATURAL.compare(values[a], values[b]);
    const order = [...values.keys()].sort((a, b) => missing(a) - missing(b) || compare(a, b));
    this.#ranks = new Uint32Array(values.length);
    order.forEach((value, rank) => (this.#ranks[value] = rank));
    return this.#ranks;
  }
}
