// The mean rate of each group over time, worked out from the spikes for the groups in the legend.

import {History} from "./history.js";
import {Lines, MOST_LINES} from "./lines.js";
import {inOrder} from "./selection.js";

const SMOOTHING_SECONDS = 0.05;
const LEAD_IN_SECONDS = 5 * SMOOTHING_SECONDS;

export class Rates extends Lines {
  #made = null;

  constructor(parent, selection) {
    const {network, timeline} = selection;
    // The floor is about ten spikes a second in the whole network.
    const floor = Math.min(0.1, 10 ** (1 - Math.round(Math.log10(network.size))));
    super(
        parent, `${network.name}: group rates, Hz`, timeline,
        {className: "rates", logarithmic: true, floor});
    this.selection = selection;
  }

  linesInView() {
    const {selection, timeline} = this;
    const bands = inOrder(this.pageOf(selection.ranked, MOST_LINES));
    const key = [selection.version, ...bands.map(({group}) => group.number)].join();
    const newest = selection.history.latest?.tick ?? -1;
    const made = this.#made;
    if (made?.key !== key || timeline.start < made.from || newest < made.next - 1)
      this.#startAgain(key, bands);
    this.#catchUp(bands);
    const {history} = this.#made;
    return bands.map(({group: {name, ink}}, channel) => ({name, ink, history, channel}));
  }

  // Each neuron gets a bit for each of the groups that it is in.
  #startAgain(key, bands) {
    const {selection, timeline} = this;
    const masks = new Uint8Array(selection.network.size);
    bands.forEach(({members}, i) => members.forEach((neuron) => (masks[neuron] |= 1 << i)));
    const next = timeline.start - LEAD_IN_SECONDS / timeline.model.periodSeconds;
    const history = new History(selection.history.every);
    this.#made = {
      key,
      masks,
      history,
      from: timeline.start,
      next: Math.min(next, selection.history.latest?.tick ?? 0)
    };
  }

  #catchUp(bands) {
    const {masks, history} = this.#made;
    const period = this.timeline.model.periodSeconds;
    const share = 1 - Math.exp((-history.every * period) / SMOOTHING_SECONDS);
    for (const {tick, data} of this.selection.history.between(this.#made.next, Infinity)) {
      const rates = new Float32Array(bands.length);
      for (let i = 0; i < data.length; i++)
        for (let mask = masks[data[i]]; mask; mask &= mask - 1)
          rates[31 - Math.clz32(mask & -mask)]++;
      const old = history.latest?.data;
      for (let i = 0; i < rates.length; i++) {
        const rate = rates[i] / bands[i].members.length / period;
        rates[i] = old ? old[i] + share * (rate - old[i]) : rate;
      }
      history.add(tick, rates);
      this.#made.next = tick + 1;
    }
  }
}
