// Lays the report out from the run's data, with the figures of plot.js.

const run = JSON.parse(document.getElementById('data').textContent);
const [INK, BLUE, ORANGE, RED] = ['#1b2029', '#1565d8', '#c2570a', '#b3261e'];
const PERIOD = run.period_ns / 1e9;
const [RASTER_ROWS, RATE_BINS] = [300, 100];
const LATEST = run.health.act_us.latest.length;

const count = number => number.toLocaleString('en-US');
const note = (...text) => element('p', {}, ...text);
const grid = figures => element('div', {className: 'grid'}, ...figures);
const section = (id, title, ...children) =>
    element('section', {id}, element('h2', {}, title), ...children);
const leftOut = number => number ? [note(`${count(number)} more channels are not shown.`)] : [];

function duration(seconds) {
  if (seconds >= 1 || !seconds) return `${shortNumber(seconds)} s`;
  return seconds >= 1e-3 ? `${shortNumber(1e3 * seconds)} ms` : `${shortNumber(1e6 * seconds)} µs`;
}

// The model's own time, for a tick that is counted from the run's start.
const timeOf = tick => (run.first_tick + tick) * PERIOD;

// A span says which part of each series is shown, and at what times.
function wholeSpan() {
  let start = 0;
  const x = run.stretches.map(ticks => timeOf((start += ticks) - (ticks + 1) / 2));
  return {x, whole: true, xRange: [timeOf(0), timeOf(run.ticks - 1)], of: series => series.mean};
}

function latestSpan() {
  const x = Array.from({length: LATEST}, (_, i) => timeOf(run.ticks - LATEST + i));
  return {x, whole: false, xRange: [x[0], x.at(-1)], of: series => series.latest};
}

// A run that is short enough is shown tick by tick.
const fullSpan = run.ticks > LATEST ? wholeSpan : latestSpan;

function seriesLayers(span, series, color, name, key) {
  const line = {kind: 'line', x: span.x, y: span.of(series), color, name, key};
  const range = {kind: 'band', x: span.x, low: series.least, y: series.greatest, color};
  return span.whole ? [range, line] : [line];
}

function timePlot(span, title, layers, more) {
  return figure({title, layers, height: 140, xUnit: 's', xRange: span.xRange, ...more});
}

function table(header, rows) {
  const row = (tag, cells) => element('tr', {}, ...cells.map(cell => element(tag, {}, cell)));
  const body = element('tbody', {}, ...rows.map(cells => row('td', cells)));
  return element('table', {}, element('thead', {}, row('th', header)), body);
}

function figures(pairs) {
  const each = ([value, label]) =>
      element('div', {}, element('b', {}, value), element('span', {}, label));
  return element('div', {className: 'figures'}, ...pairs.map(each));
}

function overview() {
  const notes = [
    `neurotick ${run.version} on ${run.backend} (${run.device}), ` +
        `${run.free_run ? 'running free' : 'in real time'}.`,
    run.learning ? '' : 'Learning was off.',
    run.batch > 1 ? `The plots are of the first of ${count(run.batch)} streams.` : '',
    run.rebuilds ? 'An edit rebuilt the model. The plots keep its first names and horizons.' : '',
  ];
  return [
    note(notes.join(' ')),
    ...(run.failure ? [element('p', {className: 'bad'}, `The run failed: ${run.failure}`)] : []),
    figures([
      [count(run.ticks), `ticks of ${duration(PERIOD)}`],
      [duration(run.ticks * PERIOD), `of the model's time, in ${duration(run.seconds)}`],
      [duration(run.stats.act_us.p50 / 1e6), 'median act'],
      [duration(run.stats.act_us.p99 / 1e6), '99th percentile'],
      [count(run.stats.overruns), 'overruns'],
      ...(run.learning ? [[count(run.stats.unlearned_ticks), 'ticks not learned from']] : []),
    ]),
  ];
}

function predictionPlot(span, title, p) {
  const [answer, spread] = [span.of(p.answer), span.of(p.spread)];
  const edge = sign => spread.map((s, i) => s === null ? null : answer[i] + 2 * sign * s);
  const band =
      {kind: 'band', x: span.x, low: edge(-1), y: edge(1), color: BLUE, key: 'two spreads'};
  const layers = [
    ...(p.coverage === null ? [] : [{...band, mayOverflow: span.whole || run.ticks <= LATEST}]),
    {kind: 'line', x: span.x, y: span.of(p.truth), color: INK, name: 'truth', key: 'truth'},
    {kind: 'line', x: span.x, y: answer, color: BLUE, name: 'predicted', key: 'predicted'},
  ];
  return timePlot(span, title, layers, {height: 200});
}

function prediction(span, p) {
  const ahead = p.horizon ? `, ${duration(p.horizon * PERIOD)} ahead` : '';
  const coverage = p.coverage === null ?
      '' :
      `, and ${shortNumber(100 * p.coverage)} % of them lay within two spreads`;
  const error = {kind: 'line', x: span.x, y: span.of(p.error), color: ORANGE, name: 'error'};
  const caveat = 'Under learn.inputs, the labels belong to other inputs than these answers do. ' +
      'So this error includes the difference between those, and the loss does not.';
  const close = span.whole ? [predictionPlot(latestSpan(), `Last ${count(LATEST)} ticks`, p)] : [];
  return element(
      'div', {className: 'prediction'}, element('h3', {}, `${p.target}${ahead}, by ${p.learner}`),
      note(
          p.labels ? `The rms error over ${count(p.labels)} labels was ` +
                  `${shortNumber(p.rms_error)}${coverage}.` :
                     'It got no label.'),
      ...(p.on_other_inputs ? [note(caveat)] : []),
      predictionPlot(span, span.whole ? 'Means over the whole run' : 'Each tick', p),
      grid([...close, timePlot(span, 'Size of the error', [error], {height: 200})]));
}

function predictions(span) {
  const {channels, left_out} = run.predictions;
  return channels.length &&
      section(
             'predictions', 'Predictions',
             note('Each answer is drawn at the time of its label, which came a horizon later.'),
             ...channels.map(p => prediction(span, p)), ...leftOut(left_out));
}

// A forecast's spread is 1e30 until it has labels, which would flatten the rest.
function withoutPlaceholders(series) {
  const kept = (values, tops) => values.map((value, i) => tops[i] >= 1e29 ? null : value);
  return Object.fromEntries(Object.entries(series).map(
      ([part, values]) => [part, kept(values, part === 'latest' ? values : series.greatest)]));
}

function outputs(span) {
  const {channels, left_out} = run.outputs;
  const plot = c => timePlot(
      span, c.name.startsWith(c.output) ? c.name : `${c.output}: ${c.name}`,
      seriesLayers(span, withoutPlaceholders(c.values), BLUE, 'value'));
  return channels.length &&
      section('outputs', 'Outputs', grid(channels.map(plot)), ...leftOut(left_out));
}

function losses(span) {
  const plot = loss => timePlot(
      span, loss.name,
      [{kind: 'line', x: span.x, y: span.of(loss.values), color: ORANGE, name: 'loss'}],
      {logY: true, height: 180});
  return run.losses.length &&
      section(
             'losses', 'Losses',
             note('Each is that of an answer as it was sent, before its label.'),
             grid(run.losses.map(plot)));
}

// Only neurons that fired get a row. Their first spikes give an order only if none was dropped.
function raster({ticks, neurons, whole}) {
  const fired = [...new Set(neurons)];
  if (!whole) fired.sort((a, b) => a - b);
  const stride = Math.ceil(fired.length / RASTER_ROWS);
  const rows =
      new Map(fired.filter((_, i) => i % stride === 0).map((neuron, i) => [neuron, i + 1]));
  const drawn = (_, i) => rows.has(neurons[i]);
  const [x, y] = [ticks.filter(drawn).map(timeOf), neurons.filter(drawn).map(n => rows.get(n))];
  const who =
      `${stride > 1 ? `one in ${stride} of ` : ''}the ${count(fired.length)} neurons that fired`;
  return figure({
    title: whole ? `Spikes of ${who}, in the order of their first` :
                   `The last spikes, of ${who} then`,
    layers: [{kind: 'dots', x, y, color: INK}],
    xRange: [timeOf(whole ? 0 : ticks[0]), timeOf(run.ticks - 1)],
    xUnit: 's',
    height: 320,
  });
}

// Means over equal times, since a single tick has too few spikes to show a rate.
function inBins(x, y) {
  const width = Math.max((x.at(-1) - x[0] + PERIOD) / RATE_BINS, PERIOD);
  const bins = [];
  x.forEach((time, i) => (bins[Math.floor((time - x[0] + PERIOD / 2) / width)] ??= []).push(i));
  const means = values =>
      bins.filter(Boolean).map(bin => bin.reduce((sum, i) => sum + values[i], 0) / bin.length);
  return {x: means(x), y: means(y)};
}

function responders({whole, groups, responders: {columns, rows}}) {
  const partial =
      groups.map((group, i) => ({...group, bit: 1 << i})).filter(g => g.size < whole.size);
  const filters = [
    ['Any group', () => true],
    ...partial.flatMap(
        g => [
            [`In ${g.name}`, row => row.groups & g.bit],
            [`Not in ${g.name}`, row => !(row.groups & g.bit)]]),
  ];
  const cellsOf = row =>
      [row.id, shortNumber(row.rate_hz), count(row.spikes), duration(timeOf(row.first_tick)),
       partial.filter(g => row.groups & g.bit).map(g => g.name).join(', '), ...row.cells];
  const choice =
      element('select', {ariaLabel: 'Group'}, ...filters.map(([name]) => new Option(name)));
  const search = element('input', {type: 'search', placeholder: 'Search', ariaLabel: 'Search'});
  const holder = element('div', {className: 'scroll responders'});
  const show = () => {
    const wanted = search.value.toLowerCase();
    const matches = row => [row.id, ...row.cells].some(c => c.toLowerCase().includes(wanted));
    const shown = rows.filter(filters[choice.selectedIndex][1]).filter(matches).map(cellsOf);
    holder.replaceChildren(
        table(['Neuron', 'Hz', 'Spikes', 'First at', 'Groups', ...columns], shown));
  };
  choice.onchange = search.oninput = show;
  show();
  const part = `These are ${count(rows.length)} of the ${count(whole.fired)} that fired: the ` +
      'most active of each set of groups. --rates writes them all.';
  return [
    element('h3', {}, 'Who fired most'), ...(rows.length < whole.fired ? [note(part)] : []), choice,
    search, holder
  ];
}

function network(span, n, index) {
  const {whole, groups, raster: spikes} = n;
  const meanRate = group => shortNumber(group.spikes / group.size / (run.ticks * PERIOD));
  const plot = (title, group) => timePlot(
      span, `${title}, Hz`,
      [{kind: 'line', ...inBins(span.x, span.of(group.rate_hz)), color: BLUE, name: 'rate'}]);
  const active = groups.filter(group => group.fired && group.size < whole.size);
  const rows =
      groups.map(g => [g.name, count(g.size), count(g.fired), count(g.spikes), meanRate(g)]);
  return section(
      `network-${index}`, `Spikes of ${whole.name}`, figures([
        [count(whole.fired), `of ${count(whole.size)} neurons fired`],
        [count(whole.spikes), 'spikes'],
        [`${meanRate(whole)} Hz`, 'mean rate'],
      ]),
      ...(rows.length ? [table(['Group', 'Neurons', 'Fired', 'Spikes', 'Mean Hz'], rows)] : []),
      ...(whole.fired ?
              [
                raster(spikes),
                grid([plot('All neurons', whole), ...active.map(g => plot(g.name, g))]),
                ...responders(n)
              ] :
              []));
}

// The engine's buckets are joined into 20 to a decade.
function latencyHistogram() {
  const bins = new Map();
  for (const [microseconds, ticks] of run.health.histogram) {
    const bin = Math.round(20 * Math.log10(Math.max(microseconds, 1e-3)));
    bins.set(bin, (bins.get(bin) ?? 0) + ticks);
  }
  const [x, y] = [[...bins.keys()].map(bin => 10 ** (bin / 20)), [...bins.values()]];
  return figure({
    title: 'Ticks by the time of their act',
    layers: [{kind: 'bars', x, y, color: BLUE, name: 'ticks'}],
    xUnit: 'µs',
    logX: true,
    logY: true,
    height: 180,
  });
}

function latency(span) {
  const layers = seriesLayers(span, run.health.act_us, BLUE, 'µs');
  const timed = run.health.act_us.mean.some(value => value !== null);
  return section('latency', 'Latency', note('Act is the time from inputs to outputs.'), grid([
                   ...(timed ? [timePlot(span, 'Act, µs', layers, {logY: true, height: 180})] : []),
                   latencyHistogram()
                 ]));
}

function guards(span) {
  const plot = event => timePlot(
      span, `${event.name}: ${count(event.ticks)} of ${count(run.ticks)} ticks`,
      [{kind: 'bars', x: span.x, y: span.of(event.values), color: RED, name: 'share of ticks'}],
      {height: 84, yRange: [0, 1]});
  const {events} = run.health;
  return section(
      'guards', 'Guards',
      note(
          events.length ? 'Their causes are among the figures and troubles below.' :
                          'No guard acted, and no tick overran.'),
      grid(events.map(plot)));
}

function render(span) {
  const toggle = element(
      'button', {id: 'span', onclick: () => render(span.whole ? latestSpan() : wholeSpan())},
      span.whole ? `Show the last ${count(LATEST)} ticks` : 'Show the whole run');
  const explanation = span.whole ?
      `A line has the means of up to ${count(Math.max(...run.stretches))} ticks, and the ` +
          'shade around an output or a latency their range.' :
      'Each tick is drawn.';
  const sections = run.ticks ?
      [
        predictions(span), ...run.networks.map((n, i) => network(span, n, i)), outputs(span),
        losses(span), latency(span), guards(span)
      ] :
      [];
  document.querySelector('main').replaceChildren(
      ...overview(), ...(run.ticks > LATEST ? [note(toggle, explanation)] : []),
      ...sections.filter(Boolean));
}

render(fullSpan());
