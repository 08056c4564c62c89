// Spikes over time, in a band for each group. A row is one neuron, and a group that has more
// neurons than rows shows evenly spaced ones. A click opens a group, to scroll through all of it.

import {TimeCard} from "./card.js";
import {colour, pixel, rgb, setText, whole} from "./look.js";

const ROW_PIXELS = 2;
const LEAST_BAND_PIXELS = 16;
const LABEL_LETTERS = 12;

export class Raster extends TimeCard {
  margins = {left: 84, right: 4, top: 6, bottom: 18};
  #opened = null;
  #scrolled = 0;
  #layout = null;

  constructor(parent, timeline, topic, network) {
    super(parent, `${topic.name}: spikes`, "tall wide raster", timeline);
    Object.assign(this, {history: topic.history, network});
    let pressedAt = 0;
    this.canvas.onpointerdown = (event) => (pressedAt = event.clientX);
    this.canvas.onclick = (event) => {
      if (Math.abs(event.clientX - pressedAt) > 3) return;
      this.#opened = this.#opened ? null : this.#rowAt(this.place(event)[1])?.group;
      this.#scrolled = 0;
    };
    this.canvas.addEventListener("wheel", (event) => {
      if (!this.#opened || event.ctrlKey) return;
      event.preventDefault();
      const last = this.#opened.members.length - this.#layout.rows.length;
      this.#scrolled = Math.max(0, Math.min(last, this.#scrolled + Math.round(event.deltaY / 2)));
    }, {passive: false});
  }

  // A band's height goes by the logarithm of its size, so that small groups can be seen.
  #layOut(key, groups) {
    const room = Math.floor(this.height / ROW_PIXELS);
    const weights = groups.map((group) => Math.log(2 + group.members.length));
    const total = weights.reduce((a, b) => a + b);
    const rows = [];
    const bands = groups.map((group, i) => {
      const {members} = group;
      const count = Math.max(1, Math.min(members.length, Math.floor((room * weights[i]) / total)));
      const step = this.#opened ? 1 : members.length / count;
      const first = Math.min(this.#scrolled, members.length - count);
      for (let k = 0; k < count; k++)
        rows.push({group, neuron: members[first + Math.floor(k * step)]});
      return {group, count, first: rows.length - count};
    });
    const shown = new Uint8Array(this.network.size);
    const rowsOf = new Map();
    rows.forEach(({neuron}, row) => {
      shown[neuron] = 1;
      rowsOf.set(neuron, [...(rowsOf.get(neuron) ?? []), row]);
    });
    return {key, rows, bands, shown, rowsOf};
  }

  #rowAt(y) {
    return this.#layout?.rows[Math.floor((y * this.#layout.rows.length) / this.height)];
  }

  // Kept with the record, since most frames show the same ones again.
  #rowsThatFired(record) {
    const layout = this.#layout;
    if (record.layout !== layout) {
      record.layout = layout;
      record.rows = [];
      for (let i = 0; i < record.data.length; i++)
        if (layout.shown[record.data[i]]) record.rows.push(...layout.rowsOf.get(record.data[i]));
    }
    return record.rows;
  }

  paint() {
    const {network, timeline, width, height} = this;
    if (!network.ready) {
      this.write(
          `loading neurons, ${Math.floor(100 * network.progress)} %`, width / 2, height / 2,
          "center");
      return;
    }
    const page = this.pageOf(network.groups, Math.ceil(height / LEAST_BAND_PIXELS));
    const groups = this.#opened ? [this.#opened] : page;
    const key = [height, groups[0].number, this.#opened?.number, this.#scrolled].join();
    if (this.#layout?.key !== key) this.#layout = this.#layOut(key, groups);
    const {rows, bands} = this.#layout;
    const rowHeight = height / rows.length;
    for (const {group, first, count} of bands) {
      const name = group.name.length > LABEL_LETTERS ?
          `${group.name.slice(0, LABEL_LETTERS - 1)}…` :
          group.name;
      this.fill(colour(group.number, 0.05), 0, first * rowHeight, width, count * rowHeight);
      this.fill(colour(group.number), -4, first * rowHeight + 1, 2, count * rowHeight - 2);
      this.write(name, -10, (first + count / 2) * rowHeight, "right", colour(group.number));
    }
    // Columns start at whole multiples of their ticks, so that dots do not shimmer as they move.
    const columns = Math.min(width, timeline.span);
    const columnOf = (tick) => Math.floor((tick * columns) / timeline.span);
    const left = columnOf(timeline.end) - columns + 1;
    const inks = rows.map(({group}) => pixel(rgb(group.number), 255));
    this.showPixels(columns, rows.length, (pixels) => {
      for (const record of this.history.between(timeline.start, timeline.end)) {
        const column = columnOf(record.tick) - left;
        if (column < 0) continue;
        for (const row of this.#rowsThatFired(record)) pixels[row * columns + column] = inks[row];
      }
    });
    this.paintTime();
    setText(this.note, this.#caption(rows.length));
  }

  #caption(rows) {
    if (!this.#opened)
      return `${rows} rows for ${whole(this.network.size)} neurons; click a group to open it`;
    const [first, all] = [this.#scrolled + 1, this.#opened.members.length].map(whole);
    return `${rows} from ${first} of ${all}; scroll for more, click to go back`;
  }

  explain(x, y) {
    const row = this.#rowAt(y);
    return row && `${this.network.describe(row.neuron)}\ntick ${whole(this.tickAt(x))}`;
  }
}
