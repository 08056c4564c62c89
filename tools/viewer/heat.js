// Many channels over time, such as a hidden state: blue below 0, and orange above.

import {TimeCard} from "./card.js";
import {pixel, short, whole} from "./look.js";
import {exact} from "./save.js";

const BELOW = [92, 148, 255];
const ABOVE = [255, 164, 72];
const COLUMN_PIXELS = 2;
const MOST_NAMED_ROWS = 16;

export class Heat extends TimeCard {
  constructor(parent, timeline, topic) {
    super(parent, topic.name, "heat", timeline);
    this.topic = topic;
    this.named = Boolean(topic.columns ?? topic.names) && topic.size <= MOST_NAMED_ROWS;
    if (this.named || topic.size > 1e5) this.margins.left = 72;
  }

  paint() {
    const {history, channels, size} = this.topic;
    const {end, span} = this.timeline;
    const count = Math.ceil(this.width / COLUMN_PIXELS);
    const step = span / count;
    const columns = Array.from({length: count}, (_, i) => {
      const tick = (Math.floor(end / step) - count + 1 + i) * step;
      const record = history.at(tick);
      return record && tick - record.tick <= 2 * history.every ? record.data : [];
    });
    let most = 0;
    for (const values of columns)
      for (const value of values)
        if (Number.isFinite(value)) most = Math.max(most, Math.abs(value));
    const [below, above] = [pixel(BELOW, 0), pixel(ABOVE, 0)];
    this.showPixels(count, channels.length, (pixels) => {
      columns.forEach((values, column) => {
        for (let row = 0; row < values.length; row++) {
          const strength = Math.min(255, (255 * Math.abs(values[row])) / most);
          pixels[row * count + column] = (values[row] < 0 ? below : above) | (strength << 24);
        }
      });
    });
    this.#paintNames();
    this.paintTime();
    const part = channels.length < size ? `${channels.length} of ` : "";
    this.setNote(`${part}${whole(size)} values, within ±${short(most)}`);
  }

  #paintNames() {
    const {channels} = this.topic;
    if (!this.named) {
      this.write("0", -6, 4, "right");
      return this.write(whole(channels.at(-1)), -6, this.height - 4, "right");
    }
    for (const row of channels.keys()) {
      const name = this.fit(`${this.#nameOf(row)}`, this.margins.left - 8);
      this.write(name, -6, ((row + 0.5) * this.height) / channels.length, "right");
    }
  }

  #nameOf(row) {
    const {channels, columns, names} = this.topic;
    return (columns ?? names)?.[channels[row]] ?? channels[row];
  }

  explain(x, y) {
    const {history, channels} = this.topic;
    const record = history.at(this.tickAt(x));
    const row = Math.floor((y * channels.length) / this.height);
    return record && `tick ${whole(record.tick)}\n${this.#nameOf(row)}  ${short(record.data[row])}`;
  }

  * rows() {
    const {history, channels} = this.topic;
    yield ["tick", "time_s", ...channels.map((_, row) => this.#nameOf(row))];
    for (const {tick, data} of history.between(this.timeline.start + 1, this.timeline.end))
      yield [tick, this.timeline.seconds(tick), ...channels.map((_, row) => exact(data, row))];
  }
}
