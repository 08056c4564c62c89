// Spikes over time, in a band for each group, with a row for each neuron that there is room for. A
// click on a row chooses its neuron, and one on a name opens that group, to scroll through all of
// it.

import {TimeCard} from "./card.js";
import {colour, INK, pixel, rgb, whole} from "./look.js";
import {layOutBands, layOutOpened, LEAST_BAND_PIXELS, rowsThatFit} from "./rows.js";
import {inOrder} from "./selection.js";

const MOST_DOT_PIXELS = 8;

export class Raster extends TimeCard {
  margins = {left: 110, right: 4, top: 6, bottom: 18};
  #opened = null;
  #scrolled = 0;
  #layout = null;

  constructor(parent, selection) {
    super(parent, `${selection.network.name}: spikes`, "tall wide raster", selection.timeline);
    this.selection = selection;
    this.canvas.addEventListener("wheel", (event) => {
      if (!this.#opened || event.ctrlKey) return;
      event.preventDefault();
      const last = this.#opened.members.length - rowsThatFit(this.height);
      this.#scrolled = Math.max(0, Math.min(last, this.#scrolled + Math.round(event.deltaY / 2)));
    }, {passive: false});
  }

  click(x, y) {
    const row = this.#rowAt(y);
    if (!row) return;
    if (x >= 0) {
      this.selection.chosen = row.neuron;
      return;
    }
    this.#opened = this.#opened ? null : row.band;
    this.#scrolled = 0;
  }

  #layOut(key, page) {
    const {selection, height} = this;
    const bands = this.#opened ? layOutOpened(selection, this.#opened, height, this.#scrolled) :
                                 layOutBands(selection, page, height);
    const rows = bands.flatMap((band) => band.rows);
    const shown = new Uint8Array(selection.network.size);
    const rowsOf = new Map();
    for (const row of rows) {
      row.ink = pixel(rgb(row.band.group.ink), 255);
      shown[row.neuron] = 1;
      rowsOf.set(row.neuron, [...(rowsOf.get(row.neuron) ?? []), row]);
    }
    return {key, bands, rows, shown, rowsOf, fired: new WeakMap()};
  }

  #rowAt(y) {
    return this.#layout?.rows.find(({top, bottom}) => y >= top && y < bottom);
  }

  // Kept for each record, since most frames show the same ones again.
  #rowsThatFired(record) {
    const {shown, rowsOf, fired} = this.#layout;
    let rows = fired.get(record);
    if (rows) return rows;
    fired.set(record, rows = []);
    const {data} = record;
    for (let i = 0; i < data.length; i++)
      if (shown[data[i]]) rows.push(...rowsOf.get(data[i]));
    return rows;
  }

  paint() {
    const {selection, height} = this;
    const {network, stamp, ranked} = selection;
    if (!stamp) return this.say(`loading neurons, ${Math.floor(100 * network.progress)} %`);
    if (!selection.bands.includes(this.#opened)) [this.#opened, this.#scrolled] = [null, 0];
    const page = inOrder(this.pageOf(ranked, Math.ceil(height / LEAST_BAND_PIXELS / 1.5)));
    if (!page.length) {
      this.#layout = null;
      this.setNote("");
      return this.say("No neuron matches the search.");
    }
    const key =
        [stamp, height, page[0].group.number, this.#opened?.group.number, this.#scrolled].join();
    if (this.#layout?.key !== key) this.#layout = this.#layOut(key, page);
    for (const {band: {group}, top, pixels} of this.#layout.bands) {
      this.fill(colour(group.ink, 0.06), 0, top, this.width, pixels - 1);
      this.fill(colour(group.ink), -4, top + 1, 2, pixels - 2);
      const name = this.fit(group.name, this.margins.left - 12);
      this.write(name, -10, top + pixels / 2, "right", colour(group.ink));
    }
    for (const {top, bottom} of this.#layout.rowsOf.get(selection.chosen) ?? [])
      this.fill(INK.chosen, 0, top - 1, this.width, bottom - top + 2);
    this.#paintSpikes();
    this.paintTime();
    this.setNote(this.#caption());
  }

  // Columns start at whole multiples of their ticks, so that dots do not shimmer as they move.
  #paintSpikes() {
    const {start, end, span} = this.timeline;
    const columns = Math.min(this.width, span);
    const columnOf = (tick) => Math.floor((tick * columns) / span);
    const left = columnOf(end) - columns + 1;
    this.showPixels(columns, this.height, (pixels) => {
      for (const record of this.selection.history.between(start, end)) {
        const column = columnOf(record.tick) - left;
        if (column < 0) continue;
        for (const {top, bottom, ink} of this.#rowsThatFired(record)) {
          const from = Math.max(top, (top + bottom - MOST_DOT_PIXELS) >> 1);
          const to = Math.min(bottom, from + MOST_DOT_PIXELS);
          for (let y = from; y < to; y++) pixels[y * columns + column] = ink;
        }
      }
    });
  }

  #caption() {
    const {rows, rowsOf} = this.#layout;
    const {counts, active, size} = this.selection;
    if (this.#opened) {
      const [first, all] = [this.#scrolled + 1, this.#opened.members.length].map(whole);
      return `${rows.length} from ${first} of ${all}; scroll for more, click the name to go back`;
    }
    const firing = [...rowsOf.keys()].filter((neuron) => counts[neuron]).length;
    return `rows for ${firing} of the ${whole(active.length)} that fired, of ${whole(size)} ` +
        "neurons; click a row, or a group's name";
  }

  explain(x, y) {
    const row = this.#rowAt(y);
    return row && `${this.selection.describe(row.neuron)}\ntick ${whole(this.tickAt(x))}`;
  }

  // Every spike in view of the neurons that match, or of the open group, with a row or not.
  * rows() {
    const {network, history, grouping, found, stamp} = this.selection;
    const {start, end} = this.timeline;
    yield ["tick", "time_s", "id", grouping?.name ?? "group"];
    for (const {tick, data} of stamp ? history.between(start + 1, end) : []) {
      const seconds = this.timeline.seconds(tick);
      for (const neuron of data) {
        const groups = grouping.groupsOf(neuron);
        const group = this.#opened?.group ?? groups[0];
        if ((!found || found[neuron]) && groups.includes(group))
          yield [tick, seconds, network.ids[neuron], group.name];
      }
    }
  }
}
