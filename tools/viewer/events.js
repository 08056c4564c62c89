// A model's events: a list of them, and a banner for the newest.

import {element} from "./look.js";

const BANNER_MS = {
  good: 4000,
  bad: 12000
};

export class Events {
  #timer = 0;

  constructor(banner, timeline) {
    Object.assign(this, {banner, timeline, list: document.createElement("ol")});
    banner.onclick = () => (banner.hidden = true);
    timeline.model.addEventListener("event", () => this.#show());
  }

  addCard(parent) {
    const section = element(parent, "section", "events");
    element(section, "h2", "", "events");
    section.append(this.list);
  }

  #show() {
    const {banner, list, timeline} = this;
    const {events, health} = timeline.model;
    const words = ({type, text}) => `${type}: ${text}`.trim();
    list.replaceChildren();
    for (const event of [...events].reverse()) {
      const item = element(list, "li", event.ok ? "good" : "bad");
      element(item, "time", "", timeline.moment(event.tick));
      item.append(words(event));
    }
    if (!events.length) banner.hidden = true;
    // The header and the list of guards tell of those, and by name.
    if (!events.length || (events.at(-1).type === "guard" && health.known)) return;
    banner.hidden = false;
    banner.className = list.firstChild.className;
    banner.textContent = words(events.at(-1));
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => (banner.hidden = true), BANNER_MS[banner.className]);
  }
}
