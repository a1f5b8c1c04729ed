"""A tuning: its trials, what the best of them is worth, and its settings as a TOML file."""

import json
import re
import textwrap
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from tradesim.base.files import Folder
from tradesim.base.out_folder import SETTINGS_FILE
from tradesim.base.text import assignments, counted, printable
from tradesim.data.bars import format_time
from tradesim.evidence.studies.tuning import Trial, Tuning
from tradesim.evidence.trials.origins import ORIGINS_KEY, split_origins
from tradesim.reports import wording
from tradesim.reports.document import Document, Section, Tile
from tradesim.reports.evidence import verdict_labels
from tradesim.reports.figures import run_metrics
from tradesim.reports.files import json_object, report_json
from tradesim.reports.report import Report
from tradesim.reports.widgets import Curve, curves_widget
from tradesim.reports.wording import Label, moment, number

MOST_TRIALS_SHOWN = 5
_STATES = ("complete", "pruned", "failed")


def in_sample_warning(study: Tuning) -> str:
    run = study.validation.run
    end = moment(run.time[-1] + run.timeframe_seconds)
    advice = (
        "The file has no later bars, so bring newer ones, or tune again with an earlier --to."
        if study.untouched_from is None
        else f"Test them with --from {_argument(study.untouched_from)}."
    )
    return f"These settings were picked on the bars before {end}, so a test on any of those is in-sample. {advice}"


def _argument(time: int) -> str:
    return f'"{moment(time)}"' if " " in moment(time) else moment(time)


def _trial_count(study: Tuning) -> str:
    states = Counter(trial.state for trial in study.trials)
    text = ", ".join(f"{states[state]:,} {state}" for state in _STATES if states[state])
    if (repeats := len(study.trials) - study.distinct_trials) > 0:
        text += f", less {repeats:,} that traded like another"
    elif repeats:
        text += ", and the best one's second run"
    if study.earlier_trials:
        text += f", and {study.earlier_trials:,} from earlier tunings and tests on these bars"
    return text


def _best_trials(study: Tuning) -> Section:
    complete = [trial for trial in study.trials if trial.score is not None]
    rows = [["Trial", "Sharpe", *study.best.values]]
    for trial in sorted(complete, key=lambda trial: -(trial.score or 0))[:MOST_TRIALS_SHOWN]:
        values = [assignments({name: value}).removeprefix(f"{name}=") for name, value in trial.values.items()]
        rows.append([str(trial.number), number(study.yearly(trial.score)), *values])
    numbers, scores = (
        np.array([one.number for one in complete]),
        np.array([study.yearly(one.score) for one in complete]),
    )
    chart = curves_widget([Curve("Yearly Sharpe ratio", numbers, scores, style="dots")], x_title="Trial")
    return Section("Best trials", widget=chart, table=rows, sentences={"Failed": _failures(study)})


def _failures(study: Tuning) -> list[str]:
    failed = [trial for trial in study.trials if trial.failure is not None]
    lines = [
        f"Trial {trial.number} ({assignments(trial.values)}): {trial.failure}" for trial in failed[:MOST_TRIALS_SHOWN]
    ]
    others = ", ".join(str(trial.number) for trial in failed[MOST_TRIALS_SHOWN:])
    return [*lines, others and f"Also {others}; --json gives their causes."]


def tuning_document(study: Tuning) -> Document:
    """Describe the report of a tuning."""
    tested = study.validation
    run, metrics = tested.run, run_metrics(tested.run)
    subject = [f"Scored on {counted(len(run.time), 'bar')}, {moment(run.time[0])} to {moment(run.time[-1])}"]
    if study.trained:
        subject.insert(0, f"Trained from {moment(study.trained[0])} until {moment(study.trained[1])}")
    labels = [*verdict_labels(study.verdict), Label("IN-SAMPLE", in_sample_warning(study), "red")]
    if tested.synthetic:
        labels.insert(0, wording.SYNTHETIC)
    trades = (
        f"in {counted(metrics.total_trades, 'trade')}, with an equity drawdown of "
        f"{wording.percent(metrics.equity_dd_relative_pct)}"
    )
    confidence = (
        f"the confidence that its Sharpe of {number(study.yearly(study.best.score))} beats the "
        f"{number(study.yearly(study.deflated.benchmark))} that luck gives the best of so many"
    )
    tiles = [
        Tile("Trials counted", f"{study.trials_counted:,}", _trial_count(study)),
        Tile("The best made", number(metrics.total_net_profit, signed=True), trades, metrics.total_net_profit),
        Tile("Deflated Sharpe", study.deflated_text, confidence),
    ]
    equity = curves_widget([Curve("Equity", run.time, run.equity)])
    sections = [
        _best_trials(study),
        Section("The best trial, on the bars that chose it", widget=equity),
        Section("Costs and notes", sentences={"Costs assumed": tested.cost_lines, "Notes": wording.notes_on(tested)}),
    ]
    title = f"Tuning {tested.trader} on {tested.symbol} {tested.timeframe}, in {tested.currency}"
    return Document(title, subject, labels, tiles, sections)


def tuning_json(study: Tuning) -> dict[str, object]:
    def trial_json(trial: Trial) -> dict[str, object]:
        scores = {"sharpe": study.yearly(trial.score), "early_sharpe": study.yearly(trial.early_score)}
        return {
            "number": trial.number,
            "state": trial.state,
            "values": trial.values,
            **scores,
            "failure": trial.failure,
        }

    return json_object(
        {
            "id": study.id,
            "verdict": study.verdict,
            "deflated_sharpe_ratio": study.deflated.probability,
            "sharpe_expected_by_luck": study.yearly(study.deflated.benchmark),
            "trials_counted": study.trials_counted,
            "earlier_trials": study.earlier_trials,
            "best": trial_json(study.best),
            "settings": study.settings,
            "trained": study.trained and dict(zip(("from", "to"), map(format_time, study.trained), strict=True)),
            "untouched_from": None if study.untouched_from is None else format_time(study.untouched_from),
            "validation": report_json(study.validation),
            "trials": list(map(trial_json, study.trials)),
            "notes": [in_sample_warning(study)],
        }
    )


def settings_toml(study: Tuning) -> str:
    """Return what ``--config`` takes: the best settings, then the tunings that chose them."""
    tested = study.validation
    title = f"The best settings that tradesim tune found for {tested.trader} on {tested.symbol} {tested.timeframe}."
    header = [title, study.verdict, in_sample_warning(study)]
    lines = [f"# {line}" for text in header for line in textwrap.wrap(printable(text), 100)]
    for name, value in json_object(study.settings).items():
        if value is None:
            lines.append(f"# TOML cannot say none. Add: --set {_key(name)}=none")
        else:
            lines.append(f"{_key(name)} = {_toml(value)}")
    # Inline, since a setting that is added under a table's heading would belong to the table.
    if origins := [origin.model_dump(mode="json") for origin in split_origins(study.settings)[1]]:
        lines += ["", "# The bars that chose them, and the number of trials.", f"{ORIGINS_KEY} = {_toml(origins)}"]
    return "\n".join([*lines, ""])


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _toml(name)


def _toml(value: object) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_key(name)} = {_toml(item)}" for name, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


@dataclass(frozen=True, eq=False)
class TuningReport(Report):
    """A tuning's trials and its verdict. Saving it also writes the best settings."""

    study: Tuning
    settings_file: Path | None = None
    """Where those are, once they have been written."""

    def to_dict(self) -> dict[str, Any]:
        return tuning_json(self.study) | {"settings_file": self.settings_file and str(self.settings_file)}

    def document(self) -> Document:
        return tuning_document(self.study)

    def more_files(self) -> dict[str, str]:
        return {SETTINGS_FILE: settings_toml(self.study)}

    def save(self, folder: Folder) -> Path:
        return Report.save(replace(self, settings_file=Path(folder).expanduser() / SETTINGS_FILE), folder)

    def __repr__(self) -> str:
        return f"<TuningReport {self.study.id}: {counted(self.study.trials_counted, 'trial')}>"
