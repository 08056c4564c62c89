// A few channels over time. A prediction also has its truth, and a band of two spreads.

import {TimeCard} from "./card.js";
import {colour, pale, short, toggle, whole} from "./look.js";
import {exact} from "./save.js";

export const MOST_LINES = 8;

// A longer gap than this many records breaks a line.
const GAP_RECORDS = 20;

// A spread is 1e30 until it is known.
const UNKNOWN = 1e29;

const valueAt = ({history, channel}, tick) => history.at(tick)?.data[channel];

// Only a record of that very tick will do.
function dataOf(history, tick) {
  const record = history.at(tick);
  return record?.tick === tick ? record.data : null;
}

export class Lines extends TimeCard {
  #lines = [];

  // A line has a `name`, an `ink`, a `history` and a `channel`. It may have a `truth` and a
  // `spread`, each with those last two, and the truth with a `horizon`. `shown` has the `lines`,
  // unless a subclass gives them. It may have a `className`, a `note`, the `most` lines of a page,
  // and `logarithmic`, which can then be switched. On that scale, less than `floor` is drawn as
  // that.
  constructor(parent, title, timeline, shown) {
    super(parent, title, `lines ${shown.className ?? ""}`, timeline);
    this.shown = shown;
    if ("logarithmic" in shown)
      toggle(this.controls, "log", "log", shown.logarithmic, (on) => (shown.logarithmic = on));
  }

  linesInView() {
    return this.pageOf(this.shown.lines, this.shown.most ?? MOST_LINES);
  }

  // For each pixel across: where it is, its least and greatest value, and whether a gap is before.
  #outline({history, channel, horizon = 0}, spread = null) {
    const {start, end} = this.timeline;
    const {logarithmic, floor = 0} = this.shown;
    const points = [];
    let last = -Infinity;
    for (const {tick, data} of history.between(start + horizon, end + horizon)) {
      const value = logarithmic ? Math.log10(Math.max(floor, data[channel])) : data[channel];
      const reach = spread ? 2 * Math.abs(valueAt(spread, tick)) : 0;
      if (!(Math.abs(value) + reach < UNKNOWN)) continue;
      const x = this.x(tick - horizon);
      const point = points.at(-1);
      if (point && x - point.x < 1) {
        point.low = Math.min(point.low, value - reach);
        point.high = Math.max(point.high, value + reach);
      } else {
        const gap = tick - last > GAP_RECORDS * history.every;
        points.push({x, low: value - reach, high: value + reach, gap});
      }
      last = tick;
    }
    return points;
  }

  // Bands widen the scale by at most half, since a young model's are very wide.
  #paintRange(lines, bands) {
    const range = (points) => points.reduce(
        ([low, high], point) => [Math.min(low, point.low), Math.max(high, point.high)],
        [Infinity, -Infinity]);
    const [low, high] = range(lines.flat());
    if (this.shown.logarithmic) return this.paintDecades(low, high);
    const [least, most] = range(bands.flat());
    const room = low < high ? (high - low) / 4 : 0;
    return this.paintScale(
        Math.min(low, Math.max(least, low - room)), Math.max(high, Math.min(most, high + room)),
        short);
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

  #shade(points, y, fillStyle) {
    const pen = Object.assign(this.pen, {fillStyle});
    const within = (value) => Math.max(0, Math.min(this.height, y(value)));
    for (let first = 0, end = 1; first < points.length; first = end++) {
      while (end < points.length && !points[end].gap) end++;
      pen.beginPath();
      for (let i = first; i < end; i++) pen.lineTo(points[i].x, within(points[i].high));
      for (let i = end - 1; i >= first; i--) pen.lineTo(points[i].x, within(points[i].low));
      pen.fill();
    }
  }

  paint() {
    const all = this.linesInView();
    const lines = this.#lines = this.isolate(all);
    const values = lines.map((line) => this.#outline(line));
    const truths = lines.map(({truth}) => (truth ? this.#outline(truth) : []));
    const bands = lines.map((line) => (line.spread ? this.#outline(line, line.spread) : []));
    const y = this.#paintRange([...values, ...truths], bands);
    this.paintTime();
    lines.forEach(({ink}, i) => this.#shade(bands[i], y, colour(ink, 0.22)));
    lines.forEach(({ink}, i) => this.#stroke(values[i], y, colour(ink), 1.3));
    lines.forEach(({ink}, i) => this.#stroke(truths[i], y, pale(ink), 0.9));
    const latest = (line) => {
      const value = valueAt(line, this.timeline.end);
      return short(value >= 0 && value < this.shown.floor / 1000 ? 0 : value);
    };
    this.showLegend(all.map((line) => ({...line, value: latest(line)})));
    this.setNote([...this.#score(lines), this.shown.note].filter(Boolean).join("; "));
  }

  // How the predictions in view have fared.
  #score(lines) {
    let [count, squares, judged, inside] = [0, 0, 0, 0];
    for (const {history, channel, truth, spread} of lines) {
      for (const {tick, data} of truth ?
               history.between(this.timeline.start + 1, this.timeline.end) :
               []) {
        const error = dataOf(truth.history, tick + truth.horizon)?.[truth.channel] - data[channel];
        if (!Number.isFinite(error)) continue;
        count++;
        squares += error ** 2;
        const reach = spread ? 2 * Math.abs(valueAt(spread, tick)) : NaN;
        judged += reach < UNKNOWN;
        inside += reach < UNKNOWN && Math.abs(error) <= reach;
      }
    }
    return [
      count && `rms error ${short(Math.sqrt(squares / count))}`,
      judged && `${Math.round((100 * inside) / judged)} % within the band of two spreads`
    ];
  }

  explain(x) {
    const tick = this.#lines[0]?.history.at(this.tickAt(x))?.tick;
    if (tick === undefined) return null;
    const rows = this.#lines.map((line) => {
      const {name, spread, truth} = line;
      const label = truth && dataOf(truth.history, tick + truth.horizon)?.[truth.channel];
      return `${name}  ${short(valueAt(line, tick))}` +
          (spread ? `, spread ${short(valueAt(spread, tick))}` : "") +
          (truth ? `, truth ${short(label)}` : "");
    });
    return [`tick ${whole(tick)}`, ...rows].join("\n");
  }

  // The lines of every page. A truth is in the row of the prediction that it is for.
  * rows() {
    const fields = (this.shown.lines ?? this.linesInView())
                       .flatMap(
                           ({truth, spread, ...line}) =>
                               [line, ...(spread ? [{...spread, name: `${line.name} spread`}] : []),
                                ...(truth ? [{...truth, name: `${line.name} truth`}] : [])]);
    yield ["tick", "time_s", ...fields.map(({name}) => name)];
    const {start, end} = this.timeline;
    for (const {tick} of fields[0]?.history.between(start + 1, end) ?? []) {
      const values = fields.map(
          ({history, channel, horizon = 0}) => exact(dataOf(history, tick + horizon), channel));
      yield [tick, this.timeline.seconds(tick), ...values];
    }
  }
}
