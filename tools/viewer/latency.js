// How long act took, since the model started. Both axes are logarithmic, so that the tail shows.

import {Card} from "./card.js";
import {INK, colour, short, whole} from "./look.js";

const BARS = 64;

export class Latency extends Card {
  margins = {left: 46, right: 12, top: 16, bottom: 18};
  #bars = null;

  constructor(parent, model) {
    super(parent, "act latency, µs", "latency");
    this.model = model;
  }

  paint() {
    const {stats, periodSeconds} = this.model;
    const {width, height} = this;
    const buckets = stats?.act_histogram.filter(([microseconds]) => microseconds > 0);
    if (!buckets?.length) return;
    const period = periodSeconds * 1e6;
    const low = Math.floor(Math.log10(buckets[0][0]));
    const high = Math.log10(Math.max(buckets.at(-1)[0], period) * 1.3);
    const x = (microseconds) => (width * (Math.log10(microseconds) - low)) / (high - low);
    const counts = new Array(BARS).fill(0);
    for (const [microseconds, count] of buckets)
      counts[Math.floor((BARS * x(microseconds)) / width)] += count;
    const edge = (bar) => 10 ** (low + (bar * (high - low)) / BARS);
    this.#bars = {counts, edge};

    const top = Math.log10(3 * Math.max(...counts));
    const rise = (count) => (height * Math.log10(3 * count)) / top;
    for (let count = 1; rise(count) <= height; count *= 100) {
      this.fill(INK.grid, 0, Math.round(height - rise(count)), width, 1);
      this.write(
          count < 1e4 ? `${count}` : count.toExponential().replace("+", ""), -6,
          height - rise(count), "right");
    }
    for (let power = low; power < high; power++)
      this.write(short(10 ** power), x(10 ** power), height + 11, "center");
    counts.forEach((count, bar) => {
      const ink = edge(bar) >= period ? INK.bad : colour(1);
      if (count)
        this.fill(ink, (bar * width) / BARS, height - rise(count), width / BARS - 1, rise(count));
    });
    for (const [name, at, ink] of [
             ["p99", stats.act_us.p99, INK.good], ["period", period, INK.bad]]) {
      this.fill(ink, Math.round(x(at)), -4, 1, height + 4);
      this.write(name, x(at) - 4, name === "p99" ? -9 : 2, "right", ink);
    }
    this.setNote(`at most ${short(stats.act_us.max)}; ${whole(stats.overruns)} overruns`);
  }

  explain(x) {
    if (!this.#bars) return null;
    const {counts, edge} = this.#bars;
    const bar = Math.floor((BARS * x) / this.width);
    return `${short(edge(bar))} to ${short(edge(bar + 1))} µs\n${whole(counts[bar])} ticks`;
  }

  * rows() {
    yield ["up_to_us", "ticks"];
    yield* this.model.stats?.act_histogram ?? [];
  }
}
