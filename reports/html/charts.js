// Curves and columns. A chart draws only what its width can show, and draws again after each zoom.
"use strict";

const SLICES = 700;
const PLOT_OPTIONS = { responsive: true, displayModeBar: false, showTips: false, doubleClick: "autosize" };

const IS_TOUCH = matchMedia("(pointer: coarse)").matches;

/** How to draw each chart again as it stands, for when the colours change. */
const redraws = [];

const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
const tint = (name, opacity) =>
  `rgba(${colour(name).match(/\w\w/g).map((pair) => parseInt(pair, 16))},${opacity})`;
// Times are on the bars' own clock, so the reader's zone must not move them.
const stamp = (seconds) => new Date(seconds * 1000).toISOString().slice(0, 19).replace("T", " ");
const secondsOf = (text) => Date.parse(`${text}${" 00:00:00".slice(text.length - 10)}Z`.replace(" ", "T")) / 1000;

function runningTotal(steps) {
  let total = 0;
  return steps.map((step) => (total += step));
}

/** How many of the sorted values are at most `value`. */
function countUpTo(sorted, value) {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] <= value) low = middle + 1;
    else high = middle;
  }
  return low;
}

function element(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function axis(settings) {
  return { gridcolor: colour("rule"), zerolinecolor: colour("grey"), automargin: true, ticklabelstandoff: 5, ...settings };
}

function layout(settings) {
  return {
    margin: { l: 58, r: 12, t: 10, b: 28 },
    showlegend: false,
    dragmode: IS_TOUCH ? false : "zoom", // A swipe must scroll the page.
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    font: { family: getComputedStyle(document.body).fontFamily, size: 11.5, color: colour("faint") },
    hoverlabel: { bgcolor: colour("card"), bordercolor: colour("grey"), font: { color: colour("ink") }, namelength: 60 },
    ...settings,
  };
}

/** Draws, and gives the drawing a view box, so that paper can scale it to its own width. */
async function render(plot, traces, settings) {
  const isNew = !plot.layout;
  const drawn = Plotly.react(plot, traces, layout(settings), PLOT_OPTIONS);
  const fit = () => {
    const sheets = plot.querySelectorAll(".main-svg");
    const [width, height] = ["width", "height"].map((name) => sheets[0].getAttribute(name));
    for (const sheet of sheets) sheet.setAttribute("viewBox", `0 0 ${width} ${height}`);
    plot.style.setProperty("--shape", `${width} / ${height}`);
  };
  await drawn;
  fit();
  if (isNew) plot.on("plotly_afterplot", fit);
}

/** Adds buttons that move and zoom. `view` gives the present range, and `draw` takes another, or null for all. */
function zoomControls(box, view, draw) {
  const controls = element(box, "div", { className: "controls" });
  const change = (shift, scale) => () => {
    const [from, to] = view();
    const [middle, half] = [(from + to) / 2 + shift * (to - from), (scale * (to - from)) / 2];
    draw([middle - half, middle + half]);
  };
  const moves = {
    "‹ Earlier": change(-0.8, 1),
    "Later ›": change(0.8, 1),
    "Zoom in": change(0, 0.5),
    "Zoom out": change(0, 2),
    All: () => draw(null),
  };
  for (const [textContent, onclick] of Object.entries(moves)) element(controls, "button", { textContent, onclick });
  return controls;
}

/** Calls `draw` with the x axis's new range, or with null once it is reset. */
function afterZoom(plot, draw) {
  plot.on("plotly_relayout", (change) => {
    if (change["xaxis.autorange"]) draw(null);
    else if (Object.keys(change).some((key) => key.startsWith("xaxis.range"))) draw(plot.layout.xaxis.range);
  });
}

/** The ends, and the lowest and highest point of each slice: thinning by stride would hide a sharp fall. */
function extremes(values, first, end) {
  const size = Math.ceil((end - first) / SLICES);
  const kept = new Set([first, end - 1]);
  for (let start = first; start < end; start += size) {
    let [lowest, highest] = [start, start];
    for (let row = start; row < Math.min(start + size, end); row++) {
      if (values[row] < values[lowest]) lowest = row;
      if (values[row] > values[highest]) highest = row;
    }
    kept.add(lowest).add(highest);
  }
  return [...kept].sort((a, b) => a - b);
}

function curveStyle(curve) {
  const color = colour(curve.colour);
  return {
    line: { line: { color, width: 1.8 } },
    thin: { line: { color: tint(curve.colour, 0.7), width: 1.2 } },
    steps: { line: { color, width: 1.2, shape: "hv" } },
    area: { line: { color, width: 1, shape: "hv" }, fill: "tozeroy", fillcolor: tint(curve.colour, 0.25) },
    dots: { mode: "lines+markers", line: { color, width: 1.8 }, marker: { size: 5 } },
    star: { mode: "markers", marker: { color, size: 13, symbol: "diamond" } },
    fall: { yaxis: "y2", line: { color, width: 1 }, fill: "tozeroy", fillcolor: tint(curve.colour, 0.2) },
  }[curve.style];
}

function bandTraces(band, from, to) {
  const rows = [Math.max(countUpTo(band.time, from) - 1, 0), countUpTo(band.time, to) + 1];
  const level = (name, settings) => ({
    x: band.time.slice(...rows).map(stamp),
    y: band[name].slice(...rows),
    mode: "lines",
    line: { width: 0 },
    hoverinfo: "skip",
    ...settings,
  });
  const shade = { fill: "tonexty", fillcolor: tint("grey", 0.17) };
  const median = { line: { color: colour("grey"), width: 1, dash: "dash" } };
  return [level("p5"), level("p95", shade), level("p25"), level("p75", shade), level("median", median)];
}

async function drawCurves(box, { curves, band, xTitle, marks }) {
  const plot = element(box, "div");
  const [toAxis, fromAxis] = xTitle ? [Number, Number] : [stamp, secondsOf];
  const hasFall = curves.some((curve) => curve.style === "fall");
  for (const curve of curves) curve.x = runningTotal(curve.steps);

  const whole = [Math.min(...curves.map((curve) => curve.x[0])), Math.max(...curves.map((curve) => curve.x.at(-1)))];
  const rule = { yref: "paper", y0: 0, y1: 1, type: "line" };
  const caption = { yref: "paper", y: 1, xanchor: "left", showarrow: false };
  let shown = null;

  function draw(wanted) {
    const width = wanted && wanted[1] - wanted[0];
    const start = wanted && Math.min(Math.max(wanted[0], whole[0]), whole[1] - width);
    shown = wanted && width < whole[1] - whole[0] ? [start, start + Math.max(width, 1)] : null;
    const [from, to] = shown ?? [-Infinity, Infinity];
    const range = shown?.map(toAxis);
    const inView = marks.filter(([time]) => from <= time && time <= to);
    const line = { color: colour("grey"), width: 1, dash: "dot" };
    const folds = {
      shapes: inView.map(([time]) => ({ ...rule, x0: stamp(time), x1: stamp(time), line })),
      annotations: inView.length > 12 ? [] : inView.map(([time, text]) => ({ ...caption, x: stamp(time), text })),
    };
    const traces = curves.map((curve) => {
      const first = Math.max(countUpTo(curve.x, from) - 1, 0);
      const rows = extremes(curve.y, first, Math.min(countUpTo(curve.x, to) + 1, curve.x.length));
      const points = { x: rows.map((row) => toAxis(curve.x[row])), y: rows.map((row) => curve.y[row]) };
      return { name: curve.name, mode: "lines", yhoverformat: ",.2f", ...points, ...curveStyle(curve) };
    });
    const across = xTitle ? { title: { text: xTitle } } : { type: "date", hoverformat: "%Y-%m-%d %H:%M" };
    const axes = {
      xaxis: axis({ ...across, anchor: hasFall ? "y2" : "y", ...(range ? { range } : { autorange: true }) }),
      yaxis: axis({ domain: [hasFall ? 0.27 : 0, 1], fixedrange: true, tickformat: ",~f" }),
      ...(hasFall && { yaxis2: axis({ domain: [0, 0.21], fixedrange: true, ticksuffix: "%", nticks: 4 }) }),
    };
    const hover = { hovermode: curves.length > 8 ? "closest" : "x unified" };
    const all = [...(band ? bandTraces(band, from, to) : []), ...traces];
    return render(plot, all, { height: hasFall ? 400 : 280, ...hover, ...axes, ...folds });
  }

  await draw(null);
  afterZoom(plot, (range) => draw(range?.map(fromAxis)));
  zoomControls(box, () => shown ?? whole, draw);
  redraws.push(() => draw(shown));
}

function drawColumns(plot, { x, y, suffix = "" }) {
  const color = y.map((value) => colour(value < 0 ? "red" : "green"));
  const trace = { type: "bar", x, y, marker: { color }, hovertemplate: `%{x}${suffix}  %{y:,.2f}<extra></extra>` };
  const axes = {
    xaxis: axis({ type: "category", fixedrange: true, ...(suffix && { tickangle: 0, dtick: 2 }) }),
    yaxis: axis({ fixedrange: true, tickformat: ",~f" }),
  };
  return render(plot, [trace], { height: 230, ...axes });
}

function drawHeat(plot, { x, y, z, xTitle, yTitle, name, picked, peak, centre }) {
  const colorscale = [[0, colour("red")], [0.5, colour("card")], [1, colour("green")]];
  const text = z.map((row, down) => row.map((_, across) => `${xTitle} ${x[across]}<br>${yTitle} ${y[down]}`));
  const map = { type: "heatmap", z, text, colorscale, zmid: centre, hoverongaps: false, colorbar: { thickness: 10 } };
  const mark = ([down, across], symbol, size) => ({
    x: [across],
    y: [down],
    mode: "markers",
    marker: { symbol, size, color: colour("ink"), line: { color: colour("card"), width: 1 } },
    hoverinfo: "skip",
  });
  // By place, so that uneven steps and words take the same room.
  const side = (labels, title) => {
    const tickvals = [...labels.keys()].filter((place) => place % Math.ceil(labels.length / 10) === 0);
    const ticks = { tickvals, ticktext: tickvals.map((place) => labels[place]), range: [-0.5, labels.length - 0.5] };
    return axis({ title: { text: title }, ...ticks, fixedrange: true, showgrid: false, zeroline: false });
  };
  const traces = [{ ...map, meta: name, hovertemplate: "%{text}<br>%{meta} %{z:,.2f}<extra></extra>" }];
  const sides = { xaxis: side(x, xTitle), yaxis: side(y, yTitle) };
  const marks = [mark(picked, "diamond", 14), mark(peak, "circle", 8)];
  return render(plot, [...traces, ...marks], { height: y.length > 1 ? 420 : 150, ...sides });
}
