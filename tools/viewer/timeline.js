// The stretch of time that all plots show, and the ways to move it.

import {MOST_TICKS} from "./history.js";

const LEAST_TICKS = 32;

export class Timeline {
  span = 4000;
  #pausedAt = 0;
  #back = 0;

  constructor(model) {
    this.model = model;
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
    this.span = span;
  }

  lookBack(ticks) {
    if (this.model.paused) this.#back = Math.min(MOST_TICKS, Math.max(0, this.#back + ticks));
  }

  duration(ticks) {
    const seconds = ticks * this.model.periodSeconds;
    const [value, unit] = seconds < 1 ? [seconds * 1000, "ms"] : [seconds, "s"];
    return `${Number(value.toPrecision(3))} ${unit}`;
  }

  moment(tick) {
    return `${(tick * this.model.periodSeconds).toFixed(3)} s`;
  }
}
