// Candles with the trades on them. The x axis counts bars, so weekends leave no gaps.
"use strict";

const FIRST_VIEW = 90;
const MOST_CANDLES = 400;
const MOST_TRADES = 500;

/** Returns a function that brings a trade into view. */
async function drawCandles(box, bars, trades) {
  const time = runningTotal(bars.steps);
  const barOf = (seconds) => Math.max(countUpTo(time, seconds) - 1, 0);
  const [entryBars, exitBars] = ["entry_time", "exit_time"].map((name) => trades?.[name].map(barOf) ?? []);
  const price = (value) => value.toFixed(bars.digits);
  const [named, plot] = [element(box, "p", { className: "named", role: "status" }), element(box, "div")];
  let [view, picked] = [null, null];

  function candles(first, end, size) {
    const trace = { x: [], open: [], high: [], low: [], close: [], text: [] };
    for (let start = first; start < end; start += size) {
      const stop = Math.min(start + size, end);
      const prices = {
        open: bars.open[start],
        high: Math.max(...bars.high.slice(start, stop)),
        low: Math.min(...bars.low.slice(start, stop)),
        close: bars.close[stop - 1],
      };
      for (const name in prices) trace[name].push(prices[name]);
      trace.x.push(start + (size - 1) / 2);
      trace.text.push([stamp(time[start]), ...Object.entries(prices).map(([k, v]) => `${k} ${price(v)}`)].join("<br>"));
    }
    // Grey, which leaves colour to the trades.
    const look = (fillcolor) => ({ line: { color: colour("grey"), width: 1 }, fillcolor });
    const looks = { increasing: look("rgba(0,0,0,0)"), decreasing: look(colour("grey")) };
    return { type: "candlestick", hoverinfo: "text", ...trace, ...looks };
  }

  function marks(rows) {
    const lines = (chosen, from, to, name, dash) => ({
      x: chosen.flatMap((row) => [entryBars[row] - (dash ? 0.4 : 0), exitBars[row] + (dash ? 0.4 : 0), null]),
      y: chosen.flatMap((row) => [trades[from][row] ?? trades[to][row], trades[to][row] ?? trades[from][row], null]),
      mode: "lines",
      line: { color: tint(name, dash ? 0.6 : 0.8), width: 1.2, dash },
      hoverinfo: "skip",
    });
    const points = (chosen, end, name, symbol, size) => ({
      x: chosen.map((row) => (end === "entry" ? entryBars : exitBars)[row]),
      y: chosen.map((row) => trades[`${end}_price`][row]),
      text: chosen.map(describe),
      mode: "markers",
      marker: { color: colour(name), symbol, size, line: { color: colour("card"), width: 0.7 } },
      hoverinfo: "text",
    });
    const [long, short] = ["long", "short"].map((side) => rows.filter((row) => trades.side[row] === side));
    const [won, lost] = [true, false].map((wins) => rows.filter((row) => trades.net_profit[row] >= 0 === wins));
    return [
      lines(rows, "first_stop", "stop", "red", "dot"),
      lines(rows, "first_target", "target", "green", "dot"),
      lines(won, "entry_price", "exit_price", "green"),
      lines(lost, "entry_price", "exit_price", "red"),
      points(long, "entry", "blue", "triangle-up", 12),
      points(short, "entry", "orange", "triangle-down", 12),
      points(won, "exit", "green", "circle", 6),
      points(lost, "exit", "red", "circle", 6),
    ];
  }

  function describe(row) {
    return [
      `Ticket ${trades.ticket[row]}: ${trades.side[row]}, ${trades.lots[row]} lots`,
      `in ${stamp(trades.entry_time[row])} at ${price(trades.entry_price[row])}`,
      `out ${stamp(trades.exit_time[row])} at ${price(trades.exit_price[row])} (${trades.reason[row]})`,
      ...levelsOf(row).map((name) => `${name} ${price(trades[name][row])}`),
      `net profit ${money(trades.net_profit[row])}`,
    ].join("<br>");
  }

  const levelsOf = (row) => ["stop", "target"].filter((name) => trades[name][row] !== null);

  /** Shades the picked trade, and names its levels. */
  function highlight() {
    if (picked === null) return {};
    const across = { x0: entryBars[picked] - 0.5, x1: exitBars[picked] + 0.5 };
    const shade = { type: "rect", yref: "paper", y0: 0, y1: 1, fillcolor: tint("blue", 0.1), line: { width: 0 } };
    const levels = levelsOf(picked).map((name) => [name, trades[name][picked], colour(name === "stop" ? "red" : "green")]);
    return {
      shapes: [
        { ...shade, ...across, layer: "below" },
        ...levels.map(([, y, color]) => ({ type: "line", ...across, y0: y, y1: y, line: { color, width: 2 } })),
      ],
      annotations: levels.map(([name, y, color]) => {
        return { x: across.x1, y, text: `${name} ${price(y)}`, xanchor: "left", showarrow: false, font: { color } };
      }),
    };
  }

  /** The candles and the deals, with as much room again for stops and targets. Farther ones would flatten the rest. */
  function priceRange(shown, rows, first, end) {
    const near = [...shown.low, ...shown.high];
    if (rows.includes(picked)) near.push(...levelsOf(picked).map((name) => trades[name][picked]));
    for (const row of rows) {
      if (entryBars[row] >= first) near.push(trades.entry_price[row]);
      if (exitBars[row] < end) near.push(trades.exit_price[row]);
    }
    const [low, high] = [Math.min(...near), Math.max(...near)];
    const height = high - low || 10 ** -bars.digits;
    const levels = rows.flatMap((row) => [trades.stop[row], trades.target[row]]);
    const within = levels.filter((level) => level !== null && level > low - height / 2 && level < high + height / 2);
    return [Math.min(low, ...within) - height / 25, Math.max(high, ...within) + height / 25];
  }

  function draw(range) {
    const [from, to] = range ?? [-Infinity, Infinity];
    const width = Math.min(Math.max(Math.round(to - from), 8), time.length);
    const first = Math.min(Math.max(Math.round(from + 0.5), 0), time.length - width);
    const end = first + width;
    view = [first - 0.5, end - 0.5];
    const size = Math.ceil(width / MOST_CANDLES);
    const inView = [...entryBars.keys()].filter((row) => entryBars[row] < end && exitBars[row] >= first);
    const rows = inView.length > MOST_TRADES ? [] : inView;
    status.textContent = [
      `${stamp(time[first])} to ${stamp(time[end - 1])}`,
      ...(size * bars.merged > 1 ? [`${count(size * bars.merged)} bars a candle`] : []),
      `${count(inView.length)} trades${rows.length < inView.length ? ": zoom in to see them" : ""}`,
    ].join(" · ");
    const shown = candles(first, end, size);
    const tickvals = [...new Set([0.08, 0.29, 0.5, 0.71, 0.92].map((share) => first + Math.floor(share * width)))];
    const ticktext = tickvals.map((bar) => stamp(time[bar]).slice(0, time[end - 1] - time[first] > 2e6 ? 10 : 16));
    const across = { range: [first - 0.5, end - 0.5], tickvals, ticktext, rangeslider: { visible: false } };
    const axes = {
      xaxis: axis({ ...across, zeroline: false }),
      yaxis: axis({ range: priceRange(shown, rows, first, end), fixedrange: true, tickformat: `.${bars.digits}f` }),
    };
    return render(plot, [shown, ...marks(rows)], { height: 400, hovermode: "closest", ...axes, ...highlight() });
  }

  const around = (middle, width) => draw([middle - width / 2, middle + width / 2]);
  const status = element(zoomControls(box, () => view, draw), "span");

  await around(exitBars.at(-1) ?? time.length, FIRST_VIEW);
  afterZoom(plot, draw);
  redraws.push(() => draw(view));
  return (row) => {
    picked = row;
    named.textContent = describe(row).replaceAll("<br>", " · ");
    around((entryBars[row] + exitBars[row]) / 2, Math.max(1.5 * (exitBars[row] - entryBars[row]), FIRST_VIEW / 3));
    box.scrollIntoView({ block: "center" });
  };
}
