// A few channels over time, each with its target if it has one.

import {TimeCard} from "./card.js";
import {colour, setText, short, whole} from "./look.js";

export const MOST_LINES = 8;

// A longer gap than this many records breaks a line.
const GAP_RECORDS = 20;

export class Lines extends TimeCard {
  #lines = [];

  // `shown` has a `history`, and a function `names`. It may have a `target` with a `history` and a
  // `horizon`, a `note`, and `logarithmic`.
  constructor(parent, title, timeline, shown) {
    super(parent, title, "lines", timeline);
    this.shown = shown;
  }

  // For each pixel across: where it is, its least and greatest value, and whether a gap is before.
  #outline(history, channel, horizon) {
    const {start, end} = this.timeline;
    const points = [];
    let last = -Infinity;
    for (const {tick, data} of history.between(start + horizon, end + horizon)) {
      const value = this.shown.logarithmic ? Math.log10(data[channel]) : data[channel];
      if (!Number.isFinite(value)) continue;
      const x = this.x(tick - horizon);
      const point = points.at(-1);
      if (point && x - point.x < 1) {
        point.low = Math.min(point.low, value);
        point.high = Math.max(point.high, value);
      } else {
        points.push({x, low: value, high: value, gap: tick - last > GAP_RECORDS * history.every});
      }
      last = tick;
    }
    return points;
  }

  #paintRange(lines) {
    let [low, high] = [Infinity, -Infinity];
    for (const point of lines.flat())
      [low, high] = [Math.min(low, point.low), Math.max(high, point.high)];
    const label = (value) => short(this.shown.logarithmic ? 10 ** value : value);
    return this.paintScale(low, high, label);
  }

  #stroke(points, y, strokeStyle, lineWidth) {
    const pen = Object.assign(this.pen, {strokeStyle, lineWidth, lineJoin: "bevel"});
    pen.beginPath();
    for (const {x, low, high, gap} of points) {
      const flat = y(low) - y(high) < 2;
      if (gap) pen.moveTo(x - 1, y(low));
      pen.lineTo(x, y(flat ? (low + high) / 2 : low));
      if (!flat) pen.lineTo(x, y(high));
    }
    pen.stroke();
  }

  paint() {
    const {history, target, note} = this.shown;
    const all = this.shown.names().map((name, number) => ({name, number}));
    const lines = this.#lines = this.pageOf(all, MOST_LINES);
    const values = lines.map(({number}) => this.#outline(history, number, 0));
    const targets = target ?
        lines.map(({number}) => this.#outline(target.history, number, target.horizon)) :
        [];
    const y = this.#paintRange([...values, ...targets]);
    this.paintTime();
    targets.forEach((points, i) => this.#stroke(points, y, colour(lines[i].number, 0.28), 5));
    values.forEach((points, i) => this.#stroke(points, y, colour(lines[i].number), 1.3));
    const latest = history.at(this.timeline.end);
    this.showLegend(lines.map((line) => ({...line, value: short(latest?.data[line.number])})));
    setText(this.note, note ?? "");
  }

  explain(x) {
    const {history, target} = this.shown;
    const record = history.at(this.tickAt(x));
    if (!record) return null;
    const label = target?.history.at(record.tick + target.horizon);
    const rows = this.#lines.map(({name, number}) => {
      const wanted = label ? `, target ${short(label.data[number])}` : "";
      return `${name}  ${short(record.data[number])}${wanted}`;
    });
    return [`tick ${whole(record.tick)}`, ...rows].join("\n");
  }
}
