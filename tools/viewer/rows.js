// Shares a raster's height among groups, and gives each group's rows to neurons.

export const LEAST_BAND_PIXELS = 16;

const ROW_PIXELS = 2;
const ROOMY_ROW_PIXELS = 3;

function hash(neuron) {
  const mixed = Math.imul(neuron ^ (neuron >>> 15), 0x2c1b3c6d) + 0x9e3779b9;
  return Math.imul(mixed ^ (mixed >>> 13), 0x297a2d39) >>> 0;
}

// A fair sample, which stays nearly the same as neurons come and go.
function sample(neurons, count) {
  if (neurons.length <= count) return [...neurons];
  const limit = (2 ** 32 * (2 * count + 32)) / neurons.length;
  const likely = neurons.filter((neuron) => hash(neuron) < limit);
  return likely.sort((a, b) => hash(a) - hash(b)).slice(0, count);
}

// Each turn raises the bands towards a greater limit. Room goes by the logarithm of what a band has
// to show, so that small groups can be seen.
function shareHeight(height, bands, wanted) {
  const heights = bands.map(() => Math.min(LEAST_BAND_PIXELS, Math.floor(height / bands.length)));
  let room = height - heights[0] * bands.length;
  const limits = [
    (i) => wanted[i], (i) => wanted[i] * ROOMY_ROW_PIXELS,
    (i) => bands[i].members.length * ROW_PIXELS, () => Infinity
  ];
  for (const limit of limits) {
    for (let open;
         room && (open = [...bands.keys()].filter((i) => heights[i] < limit(i))).length;) {
      const weight = (i) => Math.log(2 + wanted[i]);
      const each = room / open.reduce((sum, i) => sum + weight(i), 0);
      for (const i of open) {
        const more = Math.min(room, limit(i) - heights[i], Math.ceil(each * weight(i)));
        heights[i] += more;
        room -= more;
      }
    }
  }
  return heights;
}

function pickNeurons(selection, {members, active}, pixels) {
  const {settings, counts} = selection;
  const order = selection.order();
  const wanted = settings.activeFirst ? active.length : members.length;
  const count = wanted > pixels ? Math.ceil(pixels / ROW_PIXELS) :
                                  Math.max(wanted, Math.ceil(pixels / ROOMY_ROW_PIXELS));
  const byRate = settings.sort === "rate";
  if (!settings.activeFirst && !byRate) return sample(members, count).sort(order);
  const first =
      byRate ? [...active].sort(order).slice(0, count) : sample(active, count).sort(order);
  if (first.length === count) return first;
  const silent = sample(members, count).filter((neuron) => !counts[neuron]);
  return [...first, ...silent.slice(0, count - first.length).sort(order)];
}

function place(band, neurons, top, pixels) {
  const edge = (row) => top + Math.floor((row * pixels) / neurons.length);
  const rows = neurons.map((neuron, i) => ({neuron, band, top: edge(i), bottom: edge(i + 1)}));
  return {band, top, pixels, rows};
}

// For each band: its `top`, its `pixels` and its `rows`.
export function layOutBands(selection, bands, height) {
  const wanted =
      bands.map(({members, active}) => (selection.settings.activeFirst ? active : members).length);
  let top = 0;
  return shareHeight(height, bands, wanted).map((pixels, i) => {
    top += pixels;
    return place(bands[i], pickNeurons(selection, bands[i], pixels), top - pixels, pixels);
  });
}

export const rowsThatFit = (height) => Math.floor(height / ROW_PIXELS);

// The same for all neurons of one band, from the `first` on.
export function layOutOpened(selection, band, height, first) {
  const {settings, counts, version} = selection;
  if (band.sorted?.version !== version || settings.sort === "rate")
    band.sorted = {version, neurons: [...band.members].sort(selection.order())};
  let {neurons} = band.sorted;
  if (settings.activeFirst)
    neurons = neurons.filter((i) => counts[i]).concat(neurons.filter((i) => !counts[i]));
  return [place(band, neurons.slice(first, first + rowsThatFit(height)), 0, height)];
}
