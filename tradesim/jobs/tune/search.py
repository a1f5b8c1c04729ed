"""Asking Optuna what to try next, in a way that depends on the results alone and not on when they arrive."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tradesim.base.errors import TradesimError
from tradesim.evidence.studies.tuning import Trial
from tradesim.jobs.ranges import Between, Choices, Space, Values

_RANDOM_TRIALS = 8
_DRAWS = 300
"""If this many random draws find nothing new, the space counts as used up."""
_DIGITS = 4
_KEPT_BEST, _KEPT_LATEST = 16, 48
"""The trials that guide the search. With all of them, its time would grow with their square."""


class Search:
    """A tree-structured Parzen estimator that never proposes the same values twice."""

    def __init__(self, space: Space, seed: int) -> None:
        try:
            import optuna
        except ImportError:
            raise TradesimError("tune needs Optuna. Install it with: pip install 'tradesim[tune]'") from None
        self._optuna: Any = optuna
        self._space, self._asked = space, dict[str, Any]()
        self._distributions = {name: self._distribution(each) for name, each in space.items()}
        with self._quietly():
            guided = optuna.samplers.TPESampler(seed=seed, n_startup_trials=_RANDOM_TRIALS, constant_liar=True)
            self._study = optuna.create_study(direction="maximize", sampler=guided)
            self._chance = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed))

    def ask(self, count: int) -> list[Values]:
        """Propose ``count`` sets of values, or fewer once every combination has been tried."""
        batch: list[Values] = []
        with self._quietly():
            self._forget()
            while len(batch) < count:
                trial = self._study.ask(self._distributions)
                if not self._is_new(trial.params):
                    self._study.tell(trial, state=self._optuna.trial.TrialState.FAIL)
                    draws = (self._chance.ask(self._distributions).params for _ in range(_DRAWS))
                    if (new := next(filter(self._is_new, draws), None)) is None:
                        break
                    self._study.enqueue_trial(new)
                    trial = self._study.ask(self._distributions)
                batch.append(self._values(trial.params))
                self._asked[repr(batch[-1])] = trial
        return batch

    def tell(self, done: Trial) -> None:
        """Record a trial.

        A failed trial is told as pruned with no score, which ranks last, so that the search avoids its like.
        """
        trial = self._asked[repr(done.values)]
        with self._quietly():
            if done.score is not None:
                self._study.tell(trial, done.score)
                return
            if done.early_score is not None:
                trial.report(done.early_score, 0)
            self._study.tell(trial, state=self._optuna.trial.TrialState.PRUNED)

    def _forget(self) -> None:
        trials = self._study.get_trials(deepcopy=False)
        if len(trials) > _KEPT_BEST + _KEPT_LATEST:
            scored = [one for one in trials[:-_KEPT_LATEST] if one.state == self._optuna.trial.TrialState.COMPLETE]
            self._study = self._optuna.create_study(direction="maximize", sampler=self._study.sampler)
            self._study.add_trials(
                [*sorted(scored, key=lambda one: one.value or 0)[-_KEPT_BEST:], *trials[-_KEPT_LATEST:]]
            )

    def _is_new(self, drawn: dict[str, Any]) -> bool:
        return repr(self._values(drawn)) not in self._asked

    def _distribution(self, each: Choices | Between) -> Any:
        kinds = self._optuna.distributions
        if isinstance(each, Choices):
            return kinds.CategoricalDistribution(range(len(each.values)))
        if each.step:
            return kinds.IntDistribution(0, each.steps)
        return (kinds.IntDistribution if each.is_whole else kinds.FloatDistribution)(each.low, each.high, log=each.log)

    def _values(self, drawn: dict[str, Any]) -> Values:
        def value(each: Choices | Between, number: Any) -> object:
            if isinstance(each, Choices):
                return each.values[number]
            if each.step:
                return each.at(number)
            short = number if each.is_whole else float(f"{number:.{_DIGITS}g}")
            return (
                short
                if abs(short - number) < (each.high - each.low) / 100 and each.low <= short <= each.high
                else number
            )

        return {name: value(each, drawn[name]) for name, each in self._space.items()}

    @contextmanager
    def _quietly(self) -> Iterator[None]:
        logging = self._optuna.logging
        verbosity = logging.get_verbosity()
        logging.set_verbosity(logging.ERROR)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", self._optuna.exceptions.ExperimentalWarning)
                yield
        finally:
            logging.set_verbosity(verbosity)
