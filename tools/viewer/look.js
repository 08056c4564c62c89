// Colours, and how numbers and elements are written.

export const INK = {
  card: "#111623",
  text: "#e3e8f4",
  quiet: "#8f9ab3",
  wire: "#5a6684",
  chosen: "#ffffff40",
  grid: "#ffffff12",
  good: "#4fd6c4",
  warn: "#ffc15e",
  bad: "#ff7085"
};
export const FONT = "11px system-ui, sans-serif";

const PALETTE = [
  [79, 214, 196],
  [122, 162, 255],
  [255, 178, 84],
  [255, 122, 178],
  [170, 226, 96],
  [190, 148, 255],
  [255, 226, 110],
  [110, 212, 255],
];

// An ink is the number of a colour. This one is for what is in no group.
export const GREY = -1;

// Past the palette, hues go round by the golden angle, so that neighbours differ.
export function rgb(ink) {
  if (ink === GREY) return [170, 180, 204];
  if (ink < PALETTE.length) return PALETTE[ink];
  const [hue, middle] = [ink * 2.39996, 165 + 12 * (ink % 3)];
  return [0, 2.094, 4.189].map(
      (phase) => Math.round(middle + (255 - middle) * Math.cos(hue - phase)));
}

export const colour = (ink, alpha = 1) => `rgb(${rgb(ink).join(" ")} / ${alpha})`;
export const pale = (ink) => `rgb(${rgb(ink).map((part) => 190 + part / 4).join(" ")} / 0.85)`;

// As a word of an ImageData.
export const pixel = ([red, green, blue], alpha) =>
    red | (green << 8) | (blue << 16) | (alpha << 24);

export const whole = new Intl.NumberFormat("en-US").format;

export function short(value) {
  if (!Number.isFinite(value)) return "–";
  const size = Math.abs(value);
  return size && (size < 1e-3 || size >= 1e6) ? value.toExponential(1) :
                                                `${Number(value.toPrecision(3))}`;
}

// Round values within a range, about `count` of them.
export function roundValues(low, high, count) {
  const rough = (high - low) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => 1.5 * factor * power >= rough) ?? 10);
  const first = Math.ceil(low / step);
  const length = Math.min(2 * Math.ceil(count), Math.floor(high / step) - first + 1);
  return Array.from({length}, (_, i) => (first + i) * step);
}

// Names come from a model's files, so they are only ever set as text.
export function element(parent, tag, className = "", text = "") {
  const made = Object.assign(document.createElement(tag), {className, textContent: text});
  return parent.appendChild(made);
}

export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

export function button(parent, className, text, onclick) {
  return Object.assign(element(parent, "button", className, text), {onclick});
}

export function toggle(parent, className, text, checked, take) {
  const label = element(parent, "label");
  const box = Object.assign(element(label, "input", className), {type: "checkbox", checked});
  box.onchange = () => take(box.checked);
  label.append(text);
}

// A labelled menu, whose values may be anything.
export class Choice {
  #values = [];

  constructor(parent, className, text, take) {
    this.menu = element(element(parent, "label", "", text), "select", className);
    this.menu.onchange = () => take(this.#values[this.menu.selectedIndex]);
  }

  // Each option is a pair of a text and a value.
  offer(options, chosen) {
    this.#values = options.map(([, value]) => value);
    this.menu.replaceChildren(...options.map(([text]) => new Option(text)));
    this.menu.selectedIndex = this.#values.indexOf(chosen);
  }
}
