// Where a network has just fired: by position, or else on a disc, with the neurons in their order
// from the middle out.

import {Card} from "./card.js";
import {pixel, rgb, setText, whole} from "./look.js";

const AFTERGLOW_RECORDS = 60;
const LEAST_CELL_PIXELS = 2;
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));

function disc(size) {
  const positions = new Float32Array(2 * size);
  for (let i = 0; i < size; i++) {
    positions[2 * i] = Math.sqrt(i + 0.5) * Math.cos(i * GOLDEN_ANGLE);
    positions[2 * i + 1] = Math.sqrt(i + 0.5) * Math.sin(i * GOLDEN_ANGLE);
  }
  return positions;
}

function extent(positions, axis) {
  let [low, high] = [Infinity, -Infinity];
  for (let i = axis; i < positions.length; i += 2) {
    if (positions[i] < low) low = positions[i];
    if (positions[i] > high) high = positions[i];
  }
  return {low, length: high > low ? high - low : 0};
}

export class Activity extends Card {
  #map = null;

  constructor(parent, timeline, topic, network) {
    super(parent, `${topic.name}: activity`, "tall activity");
    Object.assign(this, {timeline, history: topic.history, network});
  }

  // Each cell is named and coloured after the neuron in it that has the smallest group.
  #layOut(key) {
    const {network, width, height} = this;
    const positions = network.positions ?? disc(network.size);
    const [across, down] = [extent(positions, 0), extent(positions, 1)];
    const cell = Math.max(
        LEAST_CELL_PIXELS, Math.min(10, Math.floor(height / Math.sqrt(network.size) / 1.6)));
    const fit = Math.min((width / cell - 1) / across.length, (height / cell - 1) / down.length);
    const scale = Number.isFinite(fit) ? fit : 0;
    const [columns, rows] = [across, down].map(({length}) => Math.floor(length * scale) + 1);
    const cellOf = new Int32Array(network.size).fill(-1);
    const counts = new Uint32Array(columns * rows);
    const named = new Uint32Array(columns * rows);
    const rarity = (neuron) => network.groupsOf(neuron)[0].members.length;
    for (let i = 0; i < network.size; i++) {
      const at = Math.floor((positions[2 * i + 1] - down.low) * scale) * columns +
          Math.floor((positions[2 * i] - across.low) * scale);
      if (Number.isNaN(at)) continue;
      cellOf[i] = at;
      if (!counts[at]++ || rarity(i) < rarity(named[at])) named[at] = i;
    }
    const inks = Array.from(named, (neuron) => pixel(rgb(network.groupsOf(neuron)[0].number), 0));
    const size = [columns * cell, rows * cell];
    const box = [Math.floor((width - size[0]) / 2), Math.floor((height - size[1]) / 2), ...size];
    return {key, columns, rows, cell, cellOf, counts, named, inks, box};
  }

  paint() {
    if (!this.network.ready) return;
    const key = `${this.width} ${this.height}`;
    if (this.#map?.key !== key) this.#map = this.#layOut(key);
    const {columns, rows, cellOf, counts, inks, box} = this.#map;
    const {end} = this.timeline;
    const reach = AFTERGLOW_RECORDS * this.history.every;
    const glow = new Float32Array(counts.length);
    for (const {tick, data} of this.history.between(end - reach, end)) {
      const weight = Math.exp((-3 * (end - tick)) / reach);
      for (let i = 0; i < data.length; i++)
        if (cellOf[data[i]] >= 0) glow[cellOf[data[i]]] += weight;
    }
    this.showPixels(columns, rows, (pixels) => {
      for (let at = 0; at < counts.length; at++)
        if (counts[at])
          pixels[at] = inks[at] | (Math.min(255, 22 + (260 * glow[at]) / counts[at]) << 24);
    }, box);
    setText(this.note, this.network.positions ? "by position" : "in order, from the middle out");
  }

  explain(x, y) {
    if (!this.#map) return null;
    const {columns, cell, counts, named, box} = this.#map;
    const [column, row] = [x - box[0], y - box[1]].map((pixels) => Math.floor(pixels / cell));
    const at = row * columns + column;
    if (column < 0 || column >= columns || !counts[at]) return null;
    return this.network.describe(named[at]) +
        (counts[at] > 1 ? `\nand ${whole(counts[at] - 1)} more here` : "");
  }
}
