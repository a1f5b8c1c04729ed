// The trade list. It sorts all the trades and shows one page of them, so its length costs nothing.
"use strict";

const PAGE_ROWS = 20;

const count = (value) => value.toLocaleString("en-US");
const money = (value) => (value + 0).toLocaleString("en-US", { minimumFractionDigits: 2, maximumFractionDigits: 2 });

function drawTrades(box, { columns, digits }, showTrade) {
  const price = (value) => value.toFixed(digits);
  const moment = (seconds) => stamp(seconds).replace(/:00$/, "");
  const shown = [
    ["ticket", "Ticket", String],
    ...(columns.symbol ? [["symbol", "Symbol", String]] : []),
    ["side", "Side", String],
    ["lots", "Lots", (lots) => lots.toLocaleString("en-US", { minimumFractionDigits: 2, maximumFractionDigits: 8 })],
    ["entry_time", "Opened", moment],
    ["entry_price", "Entry", price],
    ["exit_time", "Closed", moment],
    ["exit_price", "Exit", price],
    ["stop", "Stop", price],
    ["target", "Target", price],
    ["reason", "Reason", String],
    ["commission", "Commission", money],
    ["swap", "Swap", money],
    ["net_profit", "Net profit", money],
  ];
  const table = element(element(box, "div", { className: "scrolls" }), "table");
  const [header, body] = [element(element(table, "thead"), "tr"), element(table, "tbody")];
  const controls = element(box, "div", { className: "controls" });
  const order = [...columns.ticket.keys()];
  const lastPage = Math.ceil(order.length / PAGE_ROWS) - 1;
  let [page, picked] = [0, null];

  function show(wanted) {
    page = wanted;
    const rows = order.slice(page * PAGE_ROWS, (page + 1) * PAGE_ROWS);
    body.replaceChildren();
    for (const row of rows) {
      const line = element(body, "tr");
      line.classList.toggle("picked", row === picked);
      if (showTrade) {
        const open = () => {
          picked = row;
          for (const each of body.children) each.classList.toggle("picked", each === line);
          showTrade(row);
        };
        const onkeydown = (event) => {
          if (!["Enter", " "].includes(event.key)) return;
          event.preventDefault();
          open();
        };
        Object.assign(line, { tabIndex: 0, onclick: open, onkeydown });
      }
      for (const [name, , text] of shown) {
        const value = columns[name][row];
        const className = name === "net_profit" && value ? (value < 0 ? "loss" : "gain") : "";
        element(line, "td", { textContent: value === null ? "-" : text(value), className });
      }
    }
    buttons.forEach((button, place) => (button.disabled = page === (place < 2 ? 0 : lastPage)));
    const first = page * PAGE_ROWS;
    status.textContent = `${count(first + 1)} to ${count(first + rows.length)} of ${count(order.length)}`;
  }

  function sortBy(values, heading) {
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const each of header.children) each.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const byValue = (a, b) => (a === null) - (b === null) || sign * ((a > b) - (a < b));
    order.sort((a, b) => byValue(values[a], values[b]) || a - b);
    show(0);
  }

  for (const [name, textContent] of shown) {
    const heading = element(header, "th");
    element(heading, "button", { textContent, onclick: () => sortBy(columns[name], heading) });
  }
  const moves = { First: () => 0, "‹ Previous": () => page - 1, "Next ›": () => page + 1, Last: () => lastPage };
  const buttons = Object.entries(moves).map(([textContent, wanted]) =>
    element(controls, "button", { textContent, onclick: () => show(wanted()) }),
  );
  const status = element(controls, "span");
  show(0);
}
