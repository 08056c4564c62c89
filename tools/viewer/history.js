// The recent records of a topic, oldest first.

export const MOST_TICKS = 32768;

// Of numbers. A record costs some, even when it is empty.
const BUDGET = 2 ** 24;
const RECORD_COST = 64;

export class History {
  #records = [];
  #first = 0;
  #cost = 0;

  // `every` is the number of ticks between two records.
  constructor(every) {
    this.every = every;
  }

  get latest() {
    return this.#records.at(-1);
  }

  // A tick that goes back is a model that has started again.
  add(tick, data) {
    if (this.latest && tick <= this.latest.tick) this.clear();
    this.#records.push({tick, data});
    this.#cost += data.length + RECORD_COST;
    for (; this.#first + 1 < this.#records.length; this.#first++) {
      const oldest = this.#records[this.#first];
      if (this.#cost <= BUDGET && tick - oldest.tick <= MOST_TICKS) break;
      this.#cost -= oldest.data.length + RECORD_COST;
      this.#records[this.#first] = null;
    }
    if (this.#first > 1024) {
      this.#records.splice(0, this.#first);
      this.#first = 0;
    }
  }

  clear() {
    this.#records = [];
    this.#first = this.#cost = 0;
  }

  // Both ticks are included.
  between(from, to) {
    return this.#records.slice(this.#firstAfter(Math.ceil(from) - 1), this.#firstAfter(to));
  }

  // The last record at or before a tick.
  at(tick) {
    return this.#records[this.#firstAfter(tick) - 1];
  }

  #firstAfter(tick) {
    let [low, high] = [this.#first, this.#records.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.#records[middle].tick > tick)
        high = middle;
      else
        low = middle + 1;
    }
    return low;
  }
}
