// The model as boxes and wires, with the latest values in each box, and its troubles marked.

import {Card} from "./card.js";
import {layOut} from "./layers.js";
import {colour, element, FONT, INK, short, whole} from "./look.js";
import {exact} from "./save.js";

const BOX_PIXELS = 46;
const GAP_PIXELS = 10;
const WIRE_ROOM_PIXELS = 26;
const LAYER_PIXELS = {
  least: 104,
  most: 210
};
const MOST_VALUES = 16;
const INKS = {
  input: 0,
  node: 1,
  output: 2,
  learner: 5
};

function boxesOf({inputs, nodes: all, outputs}) {
  // A `learn` section may only have settings for other nodes.
  const nodes = all.filter(({from, ports}) => from.length || ports.length);
  const height = BOX_PIXELS + GAP_PIXELS;
  const [ins, middle, outs] = [["input", inputs], ["node", nodes], ["output", outputs]].map(
      ([role, items]) => items.map((item) => ({...item, role, height})));
  const sources = new Map([...ins, ...middle].map((box) => [box.name, box]));
  const wires = [
    ...middle.flatMap((to) => to.from.map((name) => ({from: sources.get(name), to}))),
    ...middle.map((to) => ({from: outs.find(({name}) => name === to.from_output), to})),
    ...outs.map((to) => ({from: sources.get(to.from.split(".")[0]), to})),
  ];
  return {boxes: [...ins, ...middle, ...outs], wires: wires.filter(({from}) => from)};
}

export class Diagram extends Card {
  margins = {left: 2, right: 2, top: 0, bottom: 0};
  #previewed = new Map();

  constructor(parent, timeline) {
    super(parent, "model", "full diagram");
    this.timeline = timeline;
    const {schema, topics} = timeline.model;
    const {boxes, wires} = boxesOf(schema.graph);
    const {links, layers, height} = layOut(boxes, wires);
    Object.assign(this, {boxes, links, layers, preview: topics.get("preview")});
    let first = 0;
    for (const {name, count} of this.preview?.parts ?? [])
      this.#previewed.set(name, [first, first += count]);
    element(this.section, "div", "scroller").append(this.canvas);
    const minWidth = `${layers * LAYER_PIXELS.least}px`;
    Object.assign(this.canvas.style, {minWidth, height: `${Math.ceil(height)}px`});
    const learns = boxes.some((box) => box.learns) ? "; violet: it learns" : "";
    const loops = links.some((link) => link.loops) ? "; dashed: it closes a loop" : "";
    this.setNote(`point at a box for its values${learns}${loops}`);
  }

  get #pitch() {
    return Math.min(LAYER_PIXELS.most, (this.width + WIRE_ROOM_PIXELS) / this.layers);
  }

  // The left and right of a box, or of a wire's point.
  #sides({layer}) {
    const left =
        layer * this.#pitch + (this.width + WIRE_ROOM_PIXELS - this.layers * this.#pitch) / 2;
    return [left, left + this.#pitch - WIRE_ROOM_PIXELS];
  }

  // The first ones, all from the tick of the latest preview; or null if they are not sent.
  #values({role, name, size}) {
    const {model, end} = this.timeline;
    const previewed = this.preview?.history.at(end);
    if (role === "output") {
      const topic = model.topics.get(`output.${name}`);
      const whole = topic && topic.channels.length === topic.size;
      const record = whole ? topic.history.at(previewed?.tick ?? end) : null;
      return record?.data.subarray(0, Math.min(size, MOST_VALUES)) ?? null;
    }
    const part = this.#previewed.get(name);
    return (part && previewed?.data.subarray(...part)) ?? null;
  }

  #paintWire({path, loops}) {
    const pen =
        Object.assign(this.pen, {strokeStyle: INK.wire, fillStyle: INK.quiet, lineWidth: 1.2});
    // A loop keeps clear of a wire that runs the other way between the same boxes.
    const y = (item) => item.y + (loops && item.role ? 12 : 0);
    pen.setLineDash(loops ? [4, 3] : []);
    pen.beginPath();
    path.slice(1).forEach((item, i) => {
      const [from, [to, beyond]] = [this.#sides(path[i])[1], this.#sides(item)];
      pen.moveTo(from, y(path[i]));
      pen.bezierCurveTo((from + to) / 2, y(path[i]), (from + to) / 2, y(item), to, y(item));
      if (!item.role) pen.lineTo(beyond, y(item));
    });
    pen.stroke();
    pen.setLineDash([]);
    const reader = loops ? path[0] : path.at(-1);
    const tip = this.#sides(reader)[Number(loops)];
    pen.beginPath();
    pen.moveTo(tip, y(reader));
    for (const side of [-3, 3]) pen.lineTo(tip + (loops ? 5 : -5), y(reader) + side);
    pen.fill();
  }

  // One or two values are written, and more are bars, beside the greatest of them.
  #paintValues(values, x, y, width, ink) {
    if (values.length <= 2 && width >= 36 * values.length)
      return this.write(this.fit([...values].map(short).join("  "), width), x, y, "left", INK.text);
    const most = values.reduce((most, value) => Math.max(most, Math.abs(value) || 0), 0);
    const label = values.some(Number.isFinite) ? short(Number(most.toPrecision(2))) : "–";
    this.write(label, x + width, y, "right", INK.text);
    const step = Math.min(8, (width - 34) / values.length);
    this.fill(INK.wire, x, y, step * values.length, 0.5);
    values.forEach((value, i) => this.fill(ink, x + i * step, y, step * 0.75, (-7 * value) / most));
  }

  #paintBox(box) {
    const {health, networks} = this.timeline.model;
    const [left, right] = this.#sides(box);
    const [top, width] = [box.y - BOX_PIXELS / 2, right - left - 12];
    const ink = INKS[box.learns ? "learner" : box.role];
    const stopped = box.learns && health.learning?.level !== "good" ? health.learning : null;
    const trouble = health.presentAt(box.role, box.name)[0] ?? stopped;
    const pen = Object.assign(this.pen, {
      fillStyle: colour(ink, 0.12),
      strokeStyle: trouble ? INK[trouble.level] : colour(ink, 0.6),
      lineWidth: trouble ? 2.5 : 1
    });
    pen.beginPath();
    pen.roundRect(left, top, right - left, BOX_PIXELS, box.role === "node" ? 3 : 10);
    pen.fill();
    pen.stroke();
    pen.font = `600 ${FONT}`;
    this.write(this.fit(box.name, width), left + 6, top + 10, "left", INK.text);
    pen.font = FONT;
    const size = networks.get(box.role === "node" && box.name)?.size ?? box.size;
    const what = (box.op ?? (box.kind === "target" ? "labels" : box.role)) +
        (size > 1 ? ` ${whole(size)}` : "");
    this.write(
        this.fit(trouble?.brief ?? what, width), left + 6, top + 22, "left", INK[trouble?.level]);
    const values = this.#values(box);
    if (values) this.#paintValues(values, left + 6, top + 36, width, colour(ink));
  }

  paint() {
    for (const link of this.links) this.#paintWire(link);
    for (const box of this.boxes) this.#paintBox(box);
  }

  explain(x, y) {
    const box = this.boxes.find((box) => {
      const [left, right] = this.#sides(box);
      return x >= left && x <= right && Math.abs(y - box.y) <= BOX_PIXELS / 2;
    });
    if (!box) return null;
    const {health, topics} = this.timeline.model;
    const values = [...this.#values(box) ?? []];
    const lines = [`${box.op ?? box.role} ${box.name}`, box.summary];
    if (box.from?.length) lines.push(`from ${[box.from].flat().join(", ")}`);
    for (const {title, cause} of health.presentAt(box.role, box.name))
      lines.push(`${title}. ${cause}`);
    if (box.learns && health.learning)
      lines.push(`${health.learning.title}. ${health.learning.cause}`);
    lines.push(...values.map((value, i) => `${box.names?.[i] ?? i}  ${short(value)}`));
    if (values.length && values.length < box.size)
      lines.push(`and ${whole(box.size - values.length)} more`);
    const plotted =
        [...topics.values()].some(({source}) => source === (box.ports?.[0] ?? box.name));
    if (box.size && box.role !== "output" && !plotted)
      lines.push(`To plot it: neurotick ctl set stream.topics.${box.name}=1ticks`);
    return lines.filter(Boolean).join("\n");
  }

  * rows() {
    yield ["name", "kind", "from", "channel", "value"];
    for (const box of this.boxes) {
      const start = [box.name, box.op ?? box.role, [box.from ?? []].flat().join(" ")];
      const values = this.#values(box);
      if (!values) yield [...start, "", NaN];
      for (let i = 0; i < values?.length; i++)
        yield [...start, box.names?.[i] ?? i, exact(values, i)];
    }
  }
}
