// The stretch of time that all plots show, and the ways to move it.

import {MOST_TICKS} from "./history.js";

const LEAST_TICKS = 32;

// At first it shows so many seconds, within these ticks.
const FIRST_SECONDS = 10;
const FIRST_TICKS = {
  least: 200,
  most: 4000
};

export class Timeline {
  #span = null;
  #pausedAt = 0;
  #back = 0;

  constructor(model) {
    this.model = model;
  }

  get span() {
    const ticks = Math.round(FIRST_SECONDS / this.model.periodSeconds);
    return this.#span ?? Math.min(FIRST_TICKS.most, Math.max(FIRST_TICKS.least, ticks));
  }

  get end() {
    return this.model.paused ? this.#pausedAt - Math.round(this.#back) : this.model.tick;
  }

  get start() {
    return this.end - this.span;
  }

  togglePause() {
    this.#pausedAt = this.model.tick;
    this.#back = 0;
    this.model.paused = !this.model.paused;
  }

  // While paused, what is at `anchor` (0 at the left, 1 at the right) stays there.
  zoom(factor, anchor = 1) {
    const span = Math.round(Math.min(MOST_TICKS, Math.max(LEAST_TICKS, this.span * factor)));
    this.lookBack((this.span - span) * (1 - anchor));
    this.#span = span;
  }

  lookBack(ticks) {
    if (this.model.paused) this.#back = Math.min(MOST_TICKS, Math.max(0, this.#back + ticks));
  }

  duration(ticks) {
    const seconds = ticks * this.model.periodSeconds;
    const [value, unit] = seconds < 1 ? [seconds * 1000, "ms"] : [seconds, "s"];
    return `${Number(value.toPrecision(3))} ${unit}`;
  }

  seconds(ticks) {
    return (ticks * this.model.schema.period_ns) / 1e9;
  }

  moment(tick) {
    return `${(tick * this.model.periodSeconds).toFixed(3)} s`;
  }
}
