// Draws the report's plots on canvases. It knows nothing of runs.
'use strict';

const MARGIN = {
  left: 58,
  right: 12,
  top: 6,
  bottom: 22
};

// Strings among `children` become text nodes, so no name is ever read as markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function shortNumber(value, digits = 3) {
  if (!Number.isFinite(value)) return '–';
  const size = Math.abs(value);
  if (size && (size < 1e-3 || size >= 1e7)) {
    return Number(value.toPrecision(digits)).toExponential();
  }
  return String(size >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits)));
}

// Maps a range onto pixels, and lists round values within it.
function makeAxis([low, high], logarithmic, from, to) {
  const warp = logarithmic ? Math.log10 : value => value;
  let [start, end] = [warp(low), warp(high)];
  if (!(end > start)) {
    const room = logarithmic ? 0.5 : Math.abs(start) / 10 || 1;
    [start, end] = [start - room, end + room];
  }
  const rough = (end - start) / Math.max(2, Math.abs(to - from) / (to > from ? 110 : 34));
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find(factor => factor * unit >= 0.75 * rough);
  let marks = [];
  const stride = logarithmic ? Math.ceil(step) : step;
  for (let i = Math.ceil(start / stride); i * stride <= end && marks.length < 50; ++i) {
    marks.push(logarithmic ? 10 ** (i * stride) : i * stride);
  }
  if (logarithmic && end - start < 2) {
    const decades = [0, 1, 2].map(i => 10 ** (Math.floor(start) + i));
    marks = decades.flatMap(decade => [decade, 2 * decade, 5 * decade])
                .filter(mark => warp(mark) >= start && warp(mark) <= end);
  }
  const place = value =>
      from + (to - from) * (Math.max(warp(value), -1e30) - start) / (end - start);
  return {marks, place: value => Math.max(-1e4, Math.min(1e4, place(value)))};
}

function extent(lists, logarithmic) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of lists.flat()) {
    if (value === null || (logarithmic && value <= 0)) continue;
    low = Math.min(low, value);
    high = Math.max(high, value);
  }
  return low <= high ? [low, high] : [1, 1];
}

// The runs of neighbouring places at which `values` has one.
function unbroken(values) {
  const runs = [];
  values.forEach((value, i) => {
    if (value === null) return;
    if (!i || values[i - 1] === null) runs.push([]);
    runs.at(-1).push(i);
  });
  return runs;
}

// Each kind of layer has `x` and a `color`. A band has `low` and `y`, and the others `y` alone.
const PAINTERS = {
  band(pen, layer, across, up) {
    pen.globalAlpha = 0.22;
    for (const run of unbroken(layer.y)) {
      pen.beginPath();
      for (const i of run) pen.lineTo(across(layer.x[i]), up(layer.y[i]));
      for (const i of run.reverse()) pen.lineTo(across(layer.x[i]), up(layer.low[i]));
      pen.fill();
    }
  },
  line(pen, layer, across, up) {
    pen.lineWidth = 1.2;
    pen.beginPath();
    for (const run of unbroken(layer.y)) {
      const [x, y] = [across(layer.x[run[0]]), up(layer.y[run[0]])];
      if (run.length === 1) pen.fillRect(x - 1.5, y - 1.5, 3, 3);
      pen.moveTo(x, y);
      for (const i of run) pen.lineTo(across(layer.x[i]), up(layer.y[i]));
    }
    pen.stroke();
  },
  dots(pen, layer, across, up) {
    layer.x.forEach((x, i) => pen.fillRect(across(x), up(layer.y[i]) - 1, 1.5, 2));
  },
  bars(pen, layer, across, up, bottom) {
    layer.y.forEach((y, i) => {
      const top = Math.min(up(y), bottom - 8);
      if (y) pen.fillRect(across(layer.x[i]) - 1, top, 2.5, bottom - top);
    });
  },
};

function paint(canvas, plot) {
  const [width, height, zoom] = [canvas.clientWidth, plot.height, devicePixelRatio];
  Object.assign(canvas, {width: width * zoom, height: height * zoom});
  const pen = canvas.getContext('2d');
  pen.scale(zoom, zoom);
  const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
  const scaled = plot.layers.filter(layer => !layer.mayOverflow);
  const ys = plot.yRange ?? extent(scaled.flatMap(l => [l.y, l.low ?? []]), plot.logY);
  const xs = plot.xRange ?? extent(plot.layers.map(layer => layer.x), plot.logX);
  const across = makeAxis(xs, plot.logX, MARGIN.left + 2, right - 2);
  const up = makeAxis(ys, plot.logY, bottom - 3, MARGIN.top + 5);
  pen.font = '11px system-ui, sans-serif';
  const rule = (text, x, y, ...box) => {
    pen.fillStyle = '#e8ebf0';
    pen.fillRect(...box);
    pen.fillStyle = '#5b6472';
    pen.fillText(text, x, y);
  };
  pen.textAlign = 'right';
  for (const mark of up.marks) {
    const y = Math.round(up.place(mark));
    rule(shortNumber(mark, 7), MARGIN.left - 6, y + 4, MARGIN.left, y, right - MARGIN.left, 1);
  }
  for (const mark of across.marks) {
    const x = Math.round(across.place(mark));
    pen.textAlign = x > right - 20 ? 'right' : 'center';
    rule(
        `${shortNumber(mark, 7)} ${plot.xUnit}`, x, height - 7, x, MARGIN.top, 1,
        bottom - MARGIN.top);
  }
  pen.beginPath();
  pen.rect(MARGIN.left, MARGIN.top, right - MARGIN.left, bottom - MARGIN.top);
  pen.clip();
  for (const layer of plot.layers) {
    Object.assign(pen, {globalAlpha: 1, fillStyle: layer.color, strokeStyle: layer.color});
    PAINTERS[layer.kind](pen, layer, across.place, up.place, bottom);
  }
  return across;
}

// The values of the named layers that lie nearest to a pixel.
function readOut(plot, across, pixel) {
  const named = plot.layers.filter(layer => layer.name && layer.kind !== 'band');
  const xs = named[0]?.x ?? [];
  if (!xs.length) return '';
  const distance = i => Math.abs(across.place(xs[i]) - pixel);
  const nearest = xs.reduce((best, _, i) => distance(i) < distance(best) ? i : best, 0);
  const values = named.map(layer => `${layer.name} ${shortNumber(layer.y[nearest], 5)}`);
  return `${shortNumber(xs[nearest], 6)} ${plot.xUnit}: ${values.join(', ')}`;
}

// A figure that paints itself whenever its width changes.
function figure(plot) {
  const canvas = element('canvas', {role: 'img', ariaLabel: plot.title});
  canvas.style.height = `${plot.height}px`;
  const output = element('output', {});
  const keys = plot.layers.filter(layer => layer.key).map(layer => {
    const key = element('span', {}, `${layer.kind === 'band' ? '▒' : '━'} ${layer.key}`);
    key.style.color = layer.color;
    return key;
  });
  let across = null;
  new ResizeObserver(() => across = canvas.clientWidth && paint(canvas, plot)).observe(canvas);
  canvas.onpointermove = event => output.value = across ? readOut(plot, across, event.offsetX) : '';
  canvas.onpointerleave = () => output.value = '';
  const title = element('b', {title: plot.title}, plot.title);
  return element('figure', {}, element('figcaption', {}, title, ...keys, output), canvas);
}
