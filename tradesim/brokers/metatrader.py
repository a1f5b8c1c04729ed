"""A session's account at MetaTrader 5. The broker is the truth: its positions and deals are read before every order."""

import hashlib
import time
from typing import Any

import numpy as np

from tradesim.account.carrying import CarriedPortfolio, Holding
from tradesim.account.run import Run
from tradesim.base.errors import TradesimError, Unreachable
from tradesim.base.progress import Progress
from tradesim.brokers.pilot import Broker, Pilot, next_targets
from tradesim.brokers.requests import Dealer, Request
from tradesim.brokers.statement import Deal, run_of_deals, slippage_paid
from tradesim.brokers.terminal import Terminal
from tradesim.data.bars import DAY
from tradesim.market.market import Market
from tradesim.workspace.sessions import NextTarget, Sent, SessionState, SessionStore, Work

DOUBT_SECONDS = 120
"""An order that left no deal and no working order for this long, on a live connection, never reached the market."""
RETRY_SECONDS = 10
_MOST_REQUESTS, _MOST_REQUOTES, _DEAL_WAITS = 200, 3, 10
_DEAL = "deal"
_UNSURE = ("DONE", "DONE_PARTIAL", "PLACED", "TIMEOUT", "CONNECTION", "ERROR", "LOCKED")
_MOVED = ("REQUOTE", "PRICE_CHANGED", "PRICE_OFF", "INVALID_PRICE", "POSITION_CLOSED")
_FINAL = ("NO_MONEY", "INVALID_VOLUME", "LIMIT_VOLUME", "LIMIT_POSITIONS", "LONG_ONLY", "SHORT_ONLY", "CLOSE_ONLY")


def account_digest(account: Any) -> str:
    return hashlib.sha256(f"{account.login} {account.server}".encode()).hexdigest()[:12]


class MetaTraderBroker(Broker):
    def __init__(self, state: SessionState, store: SessionStore, progress: Progress, terminal: Terminal) -> None:
        super().__init__(state, store, progress)
        if state.link is None:
            raise ValueError("The session has no account at a broker.")
        self._terminal, self._api, self._link = terminal, terminal.api, state.link
        self._positions: dict[str, list[Any]] = {}

    # What the broker holds

    def reconcile(self) -> None:
        """Read the session's positions, and take in its new deals."""
        ask, link = self._terminal.ask, self._link
        self._account = ask("account_info")
        if account_digest(self._account) != link.account:
            raise TradesimError("The terminal is logged in to another account than this session's. Nothing was sent.")
        if not ask("terminal_info").connected:
            raise Unreachable("The terminal has lost its connection to the broker.")
        self._positions = {
            symbol: sorted(ask("positions_get", symbol=name), key=lambda one: (one.time, one.ticket))
            for symbol, name in link.names.items()
        }
        symbols, found = {name: symbol for symbol, name in link.names.items()}, []
        deals = ask("history_deals_get", link.deals_from, int(time.time()) + 2 * DAY)
        for deal in sorted(deals, key=lambda one: one.ticket):
            is_trade = deal.type in (self._api.DEAL_TYPE_BUY, self._api.DEAL_TYPE_SELL) and deal.symbol in symbols
            # A stop-out, or a close by hand, may carry no magic number.
            if (
                is_trade
                and deal.ticket not in link.known_deals
                and (deal.magic == link.magic or deal.position_id in link.open_lots)
            ):
                found.append((_DEAL, symbols[deal.symbol], deal.ticket, self._take_in(symbols[deal.symbol], deal)))
        floating = sum(one.profit + one.swap for symbol in link.names for one in self._own(symbol))
        self.state.equity = round(self.state.deposit + link.realised + floating, 2)
        if found:
            link.deals_from = max(link.known_deals.values()) - DAY
            link.known_deals = {ticket: at for ticket, at in link.known_deals.items() if at >= link.deals_from}
            self.store.save(self.state, found)

    def _take_in(self, symbol: str, deal: Any) -> Deal:
        api, link = self._api, self._link
        lots = deal.volume if deal.type == api.DEAL_TYPE_BUY else -deal.volume
        reasons = {api.DEAL_REASON_SL: "stop", api.DEAL_REASON_TP: "target", api.DEAL_REASON_SO: "stop_out"}
        is_ours, is_entry = deal.reason == api.DEAL_REASON_EXPERT, deal.entry == api.DEAL_ENTRY_IN
        sent, work = link.sent.pop(symbol, None) if is_ours else None, link.work.get(symbol)
        if work and is_entry:
            work.has_opened = True
            work.levelled.append(deal.position_id)
        elif work and work.has_opened and not is_ours:
            del link.work[symbol]  # It was opened, and has been closed since. To open it again would repeat it.
        link.known_deals[deal.ticket], link.dealt_lots[symbol] = (
            deal.time,
            round(link.dealt_lots.get(symbol, 0) + lots, 8),
        )
        if left := round(link.open_lots.pop(deal.position_id, 0) + lots, 8):
            link.open_lots[deal.position_id] = left
        link.realised += deal.profit + deal.swap + deal.commission + deal.fee
        self.tell(
            f"{'Bought' if lots > 0 else 'Sold'} {deal.volume:g} {symbol} at {deal.price:g} (deal {deal.ticket})."
        )
        money = deal.commission + deal.fee, deal.swap, deal.profit
        return Deal(
            deal.time,
            deal.position_id,
            lots,
            deal.price,
            is_entry,
            reasons.get(deal.reason, "order"),
            *money,
            sent.asked_price if sent else None,
        )

    def _own(self, symbol: str) -> list[Any]:
        return [one for one in self._positions[symbol] if one.magic == self._link.magic]

    def _lots(self, position: Any) -> float:
        return float(position.volume if position.type == self._api.POSITION_TYPE_BUY else -position.volume)

    @property
    def _is_netting(self) -> bool:
        return bool(self._account.margin_mode != self._api.ACCOUNT_MARGIN_MODE_RETAIL_HEDGING)

    def _obstacle(self, symbol: str) -> str | None:
        """Return why no order may be sent for a symbol now."""
        link = self._link
        if self._is_netting and len(self._own(symbol)) < len(self._positions[symbol]):
            return "this netting account holds a position in it that is not the session's"
        if any(one.magic == link.magic for one in self._terminal.ask("orders_get", symbol=link.names[symbol])):
            return "an order is still being filled"
        if abs(sum(map(self._lots, self._own(symbol))) - link.dealt_lots.get(symbol, 0)) > 1e-9:
            return "the terminal's positions do not match its deals yet"
        if symbol in link.sent:
            if time.time() < link.sent[symbol].clock + DOUBT_SECONDS:
                return "the fate of the last order is not known yet"
            del link.sent[symbol]
        return None

    # Deciding

    def handle(self, market: Market, span: range, pilot: Pilot) -> None:
        state, link, lineup = self.state, self._link, pilot.lineup(market, span)
        now = pilot.lineup(market, range(span.stop, span.stop))
        portfolio = CarriedPortfolio(now, pilot.rules, {}, max(map(len, self._positions.values())))
        equity = min(state.equity, self._account.equity)
        for place, (member, _) in enumerate(now.parts):
            name = member.symbol.name
            holdings = [Holding(self._lots(one), one.price_open, one.time, one.swap) for one in self._own(name)]
            portfolio.hold(place, holdings, equity, link.rows.get(name, ()))
            link.rows[name] = portfolio.history(place)[-1].tolist()
        portfolio.observe()
        decide, explain = pilot.prepare(lineup, state.has_traded)
        wish = np.array(decide(len(span), portfolio.inputs))
        for place, turns in enumerate(lineup.turns.T if pilot.rules.follows_signals else ()):
            for step in np.flatnonzero(turns)[:0:-1].tolist():  # The latest signal that was missed still counts.
                if np.isnan(wish[place, 0]):
                    wish[place] = decide(step, portfolio.inputs)[place]
        link.max_drawdown = pilot.rules.max_drawdown_pct or link.max_drawdown
        self.ask(
            portfolio, wish, state.last_time + market.bars.timeframe_seconds, state.equity, self._staleness(market)
        )
        state.targets = next_targets(portfolio, explain)
        moved = {member.symbol.name for member, own in lineup.parts if own or not state.has_traded}
        link.work |= {one.symbol: Work(target=one) for one in state.targets if one.is_signal and one.symbol in moved}
        state.has_traded = True
        self.store.save(state)

    def _staleness(self, market: Market) -> str | None:
        for member in market.members:
            name, seconds = self._link.names[member.symbol.name], member.bars.timeframe_seconds
            closed = self._terminal.latest_bars(name, seconds, 1, 1)["time"]
            if len(closed) and closed[0] > self.state.last_time:
                return f"the bars of {member.symbol.name} are stale, since the terminal has later ones"
        return None

    # Dealing

    def work(self) -> None:
        self.reconcile()
        state, link = self.state, self._link
        link.peak_equity = max(link.peak_equity, state.equity, state.deposit)
        if not link.halted_time and state.equity <= link.peak_equity * (1 - link.max_drawdown / 100):
            link.halted_time = state.last_time
            self.tell(f"The drawdown limit of {link.max_drawdown:g}% was passed. It stays flat for good.")
        if link.halted_time or state.is_stopped:
            self._want_nothing()
        for symbol in list(link.work):
            self._work_on(symbol)
        for target in state.targets:
            target.held_lots = round(sum(map(self._lots, self._own(target.symbol))), 8)
        self.store.save(state)

    def _want_nothing(self) -> None:
        old = self._link.work
        self._link.work = {
            symbol: old[symbol]
            if symbol in old and not old[symbol].target.lots
            else Work(target=NextTarget(symbol=symbol, bar_time=0, held_lots=0, lots=0))
            for symbol in self._link.names
        }
        for target in self.state.targets:
            target.lots, target.stop, target.take_profit = 0, None, None

    def flatten(self) -> bool:
        self.work()
        return not self._link.work

    def _work_on(self, symbol: str) -> None:
        link, requotes = self._link, 0
        for _ in range(_MOST_REQUESTS):
            if (work := link.work.get(symbol)) is None or time.time() < work.not_before:
                return None
            if obstacle := self._obstacle(symbol):
                return self.tell(f"{symbol} waits: {obstacle}.")
            name = link.names[symbol]
            info, tick = self._terminal.symbol_info(name), self._terminal.ask("symbol_info_tick", name)
            dealer = Dealer(self._api, info, tick, self._own(symbol), self._is_netting)
            request = dealer.next_request(work)
            is_opening = request is not None and "position" not in request
            if request is None or (is_opening and self._is_barred()):
                del link.work[symbol]
                return None
            outcome = self._send(symbol, request, dealer)
            if (
                request["action"] == self._api.TRADE_ACTION_SLTP
                and outcome in ("DONE", "NO_CHANGES")
                and request["position"] not in work.levelled
            ):
                work.levelled.append(request["position"])
            elif outcome in _FINAL and is_opening:
                del link.work[symbol]
                self.tell(f"The broker refused to open {symbol}: {_spelled(outcome)}.")
            elif outcome in _MOVED and requotes < _MOST_REQUOTES:
                requotes += 1
            elif outcome not in _UNSURE or "type" not in request:
                work.not_before = time.time() + RETRY_SECONDS
                if outcome != "DONE":
                    self.tell(f"{symbol} waits: the broker answered {_spelled(outcome)}.")
            self.reconcile()
            for _ in range(_DEAL_WAITS if outcome.startswith("DONE") else 0):
                if symbol in link.sent:  # A deal reaches the history a moment after its answer.
                    time.sleep(0.05)
                    self.reconcile()
        return None

    def _is_barred(self) -> bool:
        """Tell whether a guard bars opening now. It may have come up since the decision."""
        state = self.state
        is_past_limit = state.daily_loss and state.equity <= state.day[1] * (1 - state.daily_loss / 100)
        return bool(state.pause or (is_past_limit and self.guard(state.day[0] * DAY, state.equity)))

    def _send(self, symbol: str, request: Request, dealer: Dealer) -> str:
        """Send a request, and return its retcode's name. Until a deal is seen or refused, it counts as under way."""
        api, is_deal, outcome = self._api, "type" in request, "INVALID_FILL"
        names = {
            code: name.removeprefix("TRADE_RETCODE_")
            for name, code in vars(api).items()
            if name.startswith("TRADE_RETCODE_")
        }
        for filling in dealer.fillings():
            if is_deal:
                self._link.sent[symbol] = Sent(clock=time.time(), asked_price=request["price"])
                self.store.save(self.state)
            answer = api.order_send(
                request | {"magic": self._link.magic} | ({"type_filling": filling} if is_deal else {})
            )
            if answer is not None:
                outcome = names.get(answer.retcode, "ERROR")
            else:
                was_refused = api.last_error()[0] in (api.RES_E_INVALID_PARAMS, api.RES_E_AUTO_TRADING_DISABLED)
                outcome = self._terminal.last_error() if was_refused else "TIMEOUT"
            if outcome not in _UNSURE:
                self._link.sent.pop(symbol, None)
            if outcome != "INVALID_FILL":
                break
        return outcome

    # The record

    def _deals(self, market: Market) -> dict[str, list[Deal]]:
        names = [member.symbol.name for member in market.members]
        return {name: [Deal(*row) for row in self.store.rows(_DEAL, name).values()] for name in names}

    def run(self, market: Market, span: range) -> Run:
        return run_of_deals(market, span, self._deals(market), self._link.halted_time, is_over=self.state.is_stopped)

    def slippage(self, market: Market) -> str:
        return slippage_paid(market, self._deals(market))


def _spelled(outcome: str) -> str:
    return outcome.lower().replace("_", " ").replace("disables at", "disables algo trading")
