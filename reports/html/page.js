// Unpacks the page's data, and fills each widget's box in turn.
"use strict";

async function unpack(text) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length).map((_, place) => characters.charCodeAt(place));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

(async () => {
  const widgets = await unpack(document.getElementById("data").textContent);
  const trades = widgets.find((widget) => widget.kind === "trades")?.columns;
  let showTrade;
  const fixed = (draw) => (box, values) => {
    redraws.push(() => draw(box, values));
    return draw(box, values);
  };
  const drawers = {
    curves: drawCurves,
    columns: fixed(drawColumns),
    heat: fixed(drawHeat),
    candles: async (box, bars) => (showTrade = await drawCandles(box, bars, trades)),
    trades: (box, list) => drawTrades(box, list, showTrade),
  };
  for (const [place, box] of document.querySelectorAll(".widget").entries()) {
    await drawers[widgets[place].kind](box, widgets[place]);
    await new Promise((resume) => setTimeout(resume)); // Lets the browser show what is ready.
  }
  const redraw = () => redraws.forEach((draw) => draw());
  const dark = matchMedia("screen and (prefers-color-scheme: dark)");
  dark.addEventListener("change", redraw);
  for (const event of ["beforeprint", "afterprint"]) {
    addEventListener(event, () => {
      document.body.classList.toggle("paper", event === "beforeprint");
      if (dark.matches) redraw();
    });
  }
  document.body.dataset.ready = "true";
})();
