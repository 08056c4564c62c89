// Colours, and how numbers and elements are written.

export const INK = {
  quiet: "#8f9ab3",
  grid: "#ffffff12",
  good: "#4fd6c4",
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

export const rgb = (number) => PALETTE[number % PALETTE.length];
export const colour = (number, alpha = 1) => `rgb(${rgb(number).join(" ")} / ${alpha})`;

// As a word of an ImageData.
export const pixel = ([red, green, blue], alpha) =>
    red | (green << 8) | (blue << 16) | (alpha << 24);

export const whole = (count) => count.toLocaleString("en-US");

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
