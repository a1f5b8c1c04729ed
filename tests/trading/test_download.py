"""Downloading bars: the real ccxt against a server on the loopback address, and the simulated terminal."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qs, urlparse

import numpy as np
import pytest

import tradesim
from support.baskets import tables
from support.terminal import Terminal, installed
from tradesim import TradesimError

HOUR, FIRST = 3_600, 1_704_067_200
MARKET = {
    "symbol": "BTCUSDT",
    "status": "TRADING",
    "baseAsset": "BTC",
    "quoteAsset": "USDT",
    "filters": [],
    "isSpotTradingAllowed": True,
}


@pytest.fixture
def exchange(monkeypatch):
    """A small Binance. Its clock stands in the middle of the bar ``unfinished``."""
    closes = (40_000 + np.random.default_rng(0).normal(0, 100, 3_001).cumsum()).round(2)
    state = SimpleNamespace(unfinished=2_300, failures=[], waits=[], closes=closes)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url, status, body = urlparse(self.path), 200, {"symbols": [MARKET]}
            if url.path.endswith("klines"):
                status, query = state.failures.pop(0) if state.failures else 200, parse_qs(url.query)
                first = max(-((FIRST - int(query["startTime"][0]) // 1_000) // HOUR), 0)
                body = (
                    [self.bar(at) for at in range(first, min(first + 1_000, state.unfinished + 1))]
                    if status == 200
                    else {}
                )
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def bar(self, at):
            ends = state.closes[at : at + 2].tolist()
            return [1_000 * (FIRST + HOUR * at), *map(str, (ends[0], max(ends) + 30, min(ends) - 30, ends[1], 5))]

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        clock = SimpleNamespace(time=lambda: FIRST + HOUR * (state.unfinished + 0.5), sleep=state.waits.append)
        for module in ("brokers.exchanges", "jobs.download"):
            monkeypatch.setattr(f"tradesim.{module}.time", clock)
        monkeypatch.setenv("TRADESIM_EXCHANGE_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield state
        server.shutdown()


def fetch(folder, **options):
    return tradesim.download("binance:BTC/USDT", out=folder, **options).files[0]


def test_it_pages_retries_extends_and_keeps_no_unfinished_bar(exchange, tmp_path):
    exchange.failures = [200, 429, 503]
    assert fetch(tmp_path, start="2024-01-01").new_bars == 2_300
    assert exchange.waits == [1, 2]
    exchange.unfinished += 7
    done = fetch(tmp_path)
    market = tradesim.load_market(done.file)
    assert (done.new_bars, market.name, market.commission_pct) == (7, "BTCUSD-H1", 0.05)
    assert market.bars.close.tolist() == exchange.closes[1:2_308].tolist()
    assert market.bars.utc_time[0] == FIRST


def test_what_came_before_a_failure_is_kept(exchange, tmp_path):
    exchange.failures = [200, *[503] * 5]
    with pytest.raises(TradesimError, match="did not answer in 5 tries"):
        fetch(tmp_path, start="2024-01-01")
    assert fetch(tmp_path).new_bars == 1_300


def test_a_file_of_other_prices_or_another_layout_is_left_alone(exchange, tmp_path):
    file = fetch(tmp_path, end="2024-01-20", start="2024-01-01").file
    content, exchange.closes = file.read_bytes(), exchange.closes + 50
    with pytest.raises(TradesimError, match="other prices"):
        fetch(tmp_path)
    assert file.read_bytes() == content
    file.write_text("my notes")
    with pytest.raises(TradesimError, match="left alone"):
        fetch(tmp_path)


@pytest.mark.parametrize(
    ("source", "message"),
    [("binanse:BTC/USDT", "Did you mean binance"), ("binance:NONE/USDT", "NONE/USDT"), ("BTCUSDT", "SOURCE:SYMBOL")],
)
def test_a_wrong_source_is_named(exchange, tmp_path, source, message):
    with pytest.raises(TradesimError, match=message):
        tradesim.download(source, out=tmp_path)


def test_a_paper_session_follows_an_exchange(exchange):
    tradesim.trade("binance:BTC/USDT", name="s", strategy="buy-and-hold", once=True)
    exchange.unfinished += 3
    assert tradesim.trade(name="s", once=True).metrics.bars == 3


@pytest.mark.parametrize(("swap_mode", "points", "percent"), [(1, -7.5, 0), (5, 0, -7.5), (4, -3.75, 0), (0, 0, 0)])
def test_metatrader_gives_its_closed_bars_and_its_own_terms(monkeypatch, tmp_path, swap_mode, points, percent):
    frames = {"EURUSD.m": tables(500)["EURUSD"]}
    terminal = installed(
        Terminal(frames, 400, swap_mode=swap_mode, trade_contract_size=10_000.0, trade_tick_value=2.0), monkeypatch
    )
    assert tradesim.download("mt5:EURUSD.m", out=tmp_path).files[0].new_bars == 400
    terminal.bar = 450
    done = tradesim.download("mt5:EURUSD.m", out=tmp_path)
    market = tradesim.load_market(done.files[0].file, symbols=done.symbols_file)
    assert market.bars.close == pytest.approx(frames["EURUSD.m"].close[:450])
    assert (market.symbol.contract_size, market.swap_points[0], market.swap_yearly_pct[0]) == (10_000, points, percent)
