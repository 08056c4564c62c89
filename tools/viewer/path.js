// What a planner expects, after what has happened: each channel of the state over time, or one
// channel against another.

import {Card} from "./card.js";
import {MOST_LINES} from "./lines.js";
import {Choice, colour, INK, roundValues, short} from "./look.js";
import {exact} from "./save.js";

const DASHES = [5, 3];

function range(values) {
  const finite = values.filter(Number.isFinite);
  return [
    finite.reduce((a, b) => Math.min(a, b), Infinity),
    finite.reduce((a, b) => Math.max(a, b), -Infinity)
  ];
}

export class Path extends Card {
  margins = {left: 46, right: 8, top: 6, bottom: 18};
  #across = null;  // a channel, or null for time

  constructor(parent, timeline, topic) {
    super(parent, topic.name, "wide lines path");
    const {channels, names, state} = topic.path;
    Object.assign(this, {timeline, topic, state: timeline.model.topics.get(state)});
    this.steps = topic.shape.at(-1) / channels;
    this.lines = Array.from(
        {length: channels},
        (_, channel) => ({name: names?.[channel] ?? `${channel}`, channel, ink: channel}));
    new Choice(this.controls, "across", "Against", (channel) => (this.#across = channel))
        .offer([["time", null], ...this.lines.map(({name, channel}) => [name, channel])], null);
  }

  // Points, each with the `ticks` from now and the state's `data`. The past is as long as the plan.
  #points() {
    const {history, path: {channels, step}} = this.topic;
    const states = this.state?.size === this.state?.channels.length ? this.state?.history : null;
    // Topics come in separate messages, so the newest plans may be ahead of their states.
    const heard = states?.latest ? states.latest.tick + states.every - 1 : Infinity;
    const record = history.at(Math.min(this.timeline.end, heard));
    if (!record) return {past: [], plan: []};
    // A slow planner made its plan at its latest run.
    const now = record.tick;
    const made = -(now % step);
    const plan = Array.from(
        {length: this.steps}, (_, i) => ({
                                ticks: made + (i + 1) * step,
                                data: record.data.subarray(i * channels, (i + 1) * channels)
                              }));
    const records = states?.between(now - this.steps * step, now) ?? [];
    return {past: records.map(({tick, data}) => ({ticks: tick - now, data})), plan};
  }

  // Returns what gives a point's x.
  #paintAcross(points) {
    const period = this.timeline.model.periodSeconds;
    const ahead = this.steps * this.topic.path.step * period;
    const inTime = this.#across === null;
    const place = ({ticks, data}) => (inTime ? ticks * period : data[this.#across]);
    let [low, high] = inTime ? [this.state ? -ahead : 0, ahead] : range(points.map(place));
    if (!(low < high)) [low, high] = low === high ? [low - 1, low + 1] : [0, 1];
    const x = (value) => (this.width * (value - low)) / (high - low);
    for (const value of roundValues(low, high, this.width / 100)) {
      if (x(value) > this.width - 14) continue;
      const time = value ? `${value > 0 ? "+" : ""}${short(value)} s` : "now";
      this.fill(inTime && !value ? INK.quiet : INK.grid, Math.round(x(value)), 0, 1, this.height);
      this.write(inTime ? time : short(value), x(value), this.height + 11, "center");
    }
    return (point) => x(place(point));
  }

  paint() {
    const {past, plan} = this.#points();
    const points = [...past, ...plan];
    const all = this.pageOf(this.lines.filter(({channel}) => channel !== this.#across), MOST_LINES);
    const lines = this.isolate(all);
    const values = lines.flatMap(({channel}) => points.map(({data}) => data[channel]));
    const y = this.paintScale(...range(values), short);
    const x = this.#paintAcross(points);
    for (const {channel, ink} of lines) {
      const pen = Object.assign(this.pen, {strokeStyle: colour(ink), lineWidth: 2});
      for (const [part, dashes] of [[past, []], [[...past.slice(-1), ...plan], DASHES]]) {
        pen.setLineDash(dashes);
        pen.beginPath();
        for (const point of part) pen.lineTo(x(point), y(point.data[channel]));
        pen.stroke();
      }
      pen.setLineDash([]);
      const now = past.at(-1);
      if (now) this.fill(colour(ink), x(now) - 3, y(now.data[channel]) - 3, 6, 6);
    }
    this.showLegend(all.map((line) => ({...line, value: short(plan.at(-1)?.data[line.channel])})));
    this.setNote(`${this.state ? "solid: what happened; " : ""}dashed: the plan for ${
        this.steps} steps; the legend has where it ends`);
  }

  * rows() {
    const {past, plan} = this.#points();
    yield ["ahead_s", "planned", ...this.lines.map(({name}) => name)];
    for (const [planned, points] of [past, plan].entries())
      for (const {ticks, data} of points)
        yield [this.timeline.seconds(ticks), planned, ...this.lines.map(({channel}) => exact(data, channel))];
  }
}
