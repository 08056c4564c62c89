// Where a network fires: by two coordinates from its table, or else on a disc, with the neurons in
// their order from the middle out. A dot is as bright as the logarithm of its rate.

import {Card} from "./card.js";
import {Choice, GREY, INK, pixel, rgb, whole} from "./look.js";
import {exact} from "./save.js";

const AFTERGLOW_RECORDS = 30;
const LEAST_CELL_PIXELS = 2;
const MOST_CELL_PIXELS = 5;
const MOST_POINTS = 20000;  // more than enough for those cells
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));
const REACH_PIXELS = 5;  // of the pointer, for an active neuron

// Up to so many active neurons get dots that are larger than the smallest cells.
const FEW = 2000;

const USUAL_AXES = [/^((pos|soma|position)_|.*\.)?x$/i, /^((pos|soma|position)_|.*\.)?y$/i];

function disc(size) {
  const along = (turn) =>
      Float32Array.from({length: size}, (_, i) => Math.sqrt(i + 0.5) * turn(i * GOLDEN_ANGLE));
  return [along(Math.cos), along(Math.sin)];
}

function extent(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (value < low) low = value;
    if (value > high) high = value;
  }
  return {low, length: high > low ? high - low : 0};
}

// Many neurons may share a place, as those of a column of the eye do.
function countPoints(xs, ys) {
  const points = new Set();
  for (let i = 0; i < xs.length && points.size < MOST_POINTS; i++)
    points.add(xs[i] + Math.PI * ys[i]);
  return points.size;
}

export class Anatomy extends Card {
  margins = {left: 4, right: 4, top: 4, bottom: 4};
  #axes = [null, null];
  #offered = 0;
  #picked = false;  // by the user, so the usual axes are no longer looked for
  #map = null;
  #dots = null;

  constructor(parent, selection) {
    super(parent, `${selection.network.name}: map`, "tall anatomy");
    this.selection = selection;
    this.choices = ["Across", "Down"].map((name, i) => {
      const pick = (axis) => ([this.#axes[i], this.#picked] = [axis, true]);
      return new Choice(this.legend, name.toLowerCase(), name, pick);
    });
    this.legend.hidden = true;
  }

  #offerAxes() {
    const axes = this.selection.network.readyColumns.flatMap((column) => column.axes);
    if (axes.length === this.#offered) return;
    this.#offered = axes.length;
    this.legend.hidden = axes.length < 2;
    this.choices.forEach((choice, i) => {
      if (!this.#picked) this.#axes[i] ??= axes.find(({name}) => USUAL_AXES[i].test(name)) ?? null;
      choice.offer([["–", null], ...axes.map((axis) => [axis.name, axis])], this.#axes[i]);
    });
  }

  // Each neuron's two coordinates, and their names; or null.
  #coordinates() {
    const {positions} = this.selection.network;
    if (this.#axes.every(Boolean)) {
      const read = ({column, numbers}) => Float64Array.from(column.cells, (cell) => numbers[cell]);
      return {names: this.#axes.map(({name}) => name), values: this.#axes.map(read)};
    }
    if (!positions || this.#picked) return null;
    const read = (axis) => positions.filter((_, i) => i % 2 === axis);
    return {names: ["x", "y"], values: [0, 1].map(read)};
  }

  #layOut(key) {
    const {width, height} = this;
    const {size} = this.selection.network;
    const coordinates = this.#coordinates();
    const [xs, ys] = coordinates?.values ?? disc(size);
    const [across, down] = [xs, ys].map(extent);
    const points = coordinates ? countPoints(xs, ys) : size;
    const cell = Math.max(
        LEAST_CELL_PIXELS,
        Math.min(MOST_CELL_PIXELS, Math.floor(height / Math.sqrt(points) / 1.6)));
    const fit = Math.min((width / cell - 1) / across.length, (height / cell - 1) / down.length);
    const scale = Number.isFinite(fit) ? Math.max(0, fit) : 0;
    const [columns, rows] = [across, down].map(({length}) => Math.floor(length * scale) + 1);
    const cellOf = new Int32Array(size).fill(-1);
    let placed = 0;
    for (let i = 0; i < size; i++) {
      const at = Math.floor((ys[i] - down.low) * scale) * columns +
          Math.floor((xs[i] - across.low) * scale);
      if (Number.isNaN(at)) continue;
      cellOf[i] = at;
      placed++;
    }
    const area = [columns * cell, rows * cell];
    const box = [Math.floor((width - area[0]) / 2), Math.floor((height - area[1]) / 2), ...area];
    return {key, coordinates, columns, rows, cell, cellOf, placed, box};
  }

  // A cell stands for its neuron that matches the search and has fired most.
  #colour(key) {
    const {selection} = this;
    const {counts, found, active} = selection;
    const {columns, rows, cell, cellOf} = this.#map;
    const named = new Int32Array(columns * rows).fill(-1);
    const merit = (neuron) => (found && !found[neuron] ? -1 : counts[neuron]);
    for (let neuron = 0; neuron < cellOf.length; neuron++) {
      const at = cellOf[neuron];
      if (at >= 0 && (named[at] < 0 || merit(neuron) > merit(named[at]))) named[at] = neuron;
    }
    const most = Math.log1p(active.reduce((most, neuron) => Math.max(most, counts[neuron]), 1));
    // The few matches of a search stand out, even when they are silent.
    const stands = found && selection.size <= FEW;
    const silent = cell === LEAST_CELL_PIXELS ? 30 : 48;
    const ink = (neuron) => {
      if (merit(neuron) < 0) return pixel(rgb(GREY), 16);
      const alpha = counts[neuron] ? 100 + (120 * Math.log1p(counts[neuron])) / most : silent;
      return pixel(rgb(selection.inkOf(neuron)), stands && !counts[neuron] ? 80 : alpha);
    };
    const pixels = Uint32Array.from(named, (neuron) => (neuron < 0 ? 0 : ink(neuron)));
    for (const neuron of cell === LEAST_CELL_PIXELS && active.length <= FEW ? active : []) {
      const at = cellOf[neuron];
      if (named[at] !== neuron) continue;
      const right = (at + 1) % columns ? 1 : 0;
      for (const next of [at + right, at + columns, at + columns + right])
        if (!(named[next] >= 0 && merit(named[next]) > 0)) pixels[next] = pixels[at];
    }
    return {key, named, pixels, merit};
  }

  paint() {
    const {selection} = this;
    if (!selection.stamp) return;
    this.#offerAxes();
    const key = JSON.stringify(
        [this.width, this.height, this.#picked, this.#axes.map((axis) => axis?.name)]);
    if (this.#map?.key !== key) this.#map = this.#layOut(key);
    const dotsKey = `${key} ${selection.stamp}`;
    if (this.#dots?.key !== dotsKey) this.#dots = this.#colour(dotsKey);
    const {columns, rows, cellOf, box} = this.#map;
    const {history, timeline: {end}, found} = selection;
    this.showPixels(columns, rows, (pixels) => {
      pixels.set(this.#dots.pixels);
      for (const {data} of history.between(end - AFTERGLOW_RECORDS * history.every, end))
        for (let i = 0; i < data.length; i++) {
          const at = cellOf[data[i]];
          if (at >= 0 && (!found || found[data[i]])) pixels[at] |= 255 << 24;
        }
    }, box);
    if (cellOf[selection.chosen] >= 0) this.#ring(cellOf[selection.chosen]);
    this.setNote(this.#caption());
  }

  #ring(at) {
    const {columns, cell, box} = this.#map;
    const pen = Object.assign(this.pen, {strokeStyle: INK.text, lineWidth: 1.5});
    const [x, y] = [at % columns, Math.floor(at / columns)].map((i) => (i + 0.5) * cell);
    pen.beginPath();
    pen.arc(box[0] + x, box[1] + y, cell / 2 + 5, 0, 2 * Math.PI);
    pen.stroke();
  }

  #caption() {
    const {coordinates, placed, cellOf} = this.#map;
    const {network, active} = this.selection;
    if (!coordinates) return "in order, from the middle out";
    const by = `by ${coordinates.names.join(" and ")}`;
    if (placed === network.size) return by;
    const shown = active.reduce((sum, neuron) => sum + (cellOf[neuron] >= 0), 0);
    return `${by}: ${whole(placed)} placed, ${whole(shown)} firing`;
  }

  // The nearest active neuron within reach, or else the one under the pointer.
  #neuronAt(x, y) {
    if (!this.#dots) return null;
    const {columns, rows, cell, box} = this.#map;
    const {named, merit} = this.#dots;
    const [column, row] = [x - box[0], y - box[1]].map((pixels) => Math.floor(pixels / cell));
    const reach = Math.floor(REACH_PIXELS / cell);
    let best = {neuron: null, distance: Infinity};
    for (let r = Math.max(0, row - reach); r <= Math.min(rows - 1, row + reach); r++) {
      for (let c = Math.max(0, column - reach); c <= Math.min(columns - 1, column + reach); c++) {
        const neuron = named[r * columns + c];
        const distance = Math.hypot(r - row, c - column) + (merit(neuron) > 0 ? 0 : 2 * reach);
        if (neuron >= 0 && distance < best.distance) best = {neuron, distance};
      }
    }
    return best.neuron;
  }

  click(x, y) {
    this.selection.chosen = this.#neuronAt(x, y) ?? this.selection.chosen;
  }

  explain(x, y) {
    const neuron = this.#neuronAt(x, y);
    return neuron === null ? null : this.selection.describe(neuron);
  }

  get pictureLegend() {
    return this.selection.ranked.slice(0, 12).map(({group}) => group);
  }

  * rows() {
    const {selection} = this;
    const {network, grouping, found, stamp} = selection;
    if (!stamp) return;
    const {names, values} = this.#coordinates() ?? {names: [], values: []};
    yield ["id", ...names, "rate_hz", grouping.name];
    for (let i = 0; i < network.size; i++)
      if (!found || found[i])
        yield [
          network.ids[i], ...values.map((along) => exact(along, i)), selection.rate(i),
          grouping.groupsOf(i)[0].name
        ];
  }
}
