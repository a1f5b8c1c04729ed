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
from tradesim.evidence.studies.statistics import score_of
from tradesim.evidence.studies.tuning import SHARPE, Trial, Tuning
from tradesim.evidence.trials.origins import ORIGINS_KEY, split_origins
from tradesim.evidence.verdict import p_text
from tradesim.reports import wording
from tradesim.reports.document import Document, Key, Section, Tile, Widget
from tradesim.reports.evidence import verdict_labels
from tradesim.reports.figures import run_metrics
from tradesim.reports.files import json_object, report_json
from tradesim.reports.report import Report
from tradesim.reports.widgets import Curve, as_label, curves_widget
from tradesim.reports.wording import Label, moment, number

MOST_TRIALS_SHOWN, _MOST_NUMBERS_LISTED = 5, 20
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


def _score_name(study: Tuning) -> str:
    return "Sharpe" if study.objective == SHARPE else study.objective.replace("-", " ").capitalize()


def _best_trials(study: Tuning) -> Section:
    """List the best trials. In a whole grid they are ranked by plateau, and the lone peak follows."""
    complete = [trial for trial in study.trials if trial.score is not None]
    ranked = sorted(complete, key=lambda trial: -((trial.plateau if study.grid else trial.score) or 0))
    rows = [["Trial", _score_name(study), *(["Plateau"] if study.grid else []), *study.best.values]]
    for trial in {one.number: one for one in (*ranked[:MOST_TRIALS_SHOWN], study.peak)}.values():
        values = [assignments({name: value}).removeprefix(f"{name}=") for name, value in trial.values.items()]
        scores = [number(study.yearly(score)) for score in (trial.score, trial.plateau) if score is not None]
        marks = [word for word, one in (("picked", study.best), ("peak", study.peak)) if study.grid and one is trial]
        rows.append([" ".join([str(trial.number), *marks]), *scores, *values])
    if study.grid:
        caption = "A plateau is a cell's score averaged with its neighbours'. A lone peak is more often luck."
        return Section("Best trials", caption, table=rows, sentences={"Failed": _failures(study)})
    scores_in_order = np.array([study.yearly(one.score) for one in complete])
    curve = Curve(_score_name(study), np.array([one.number for one in complete]), scores_in_order, style="dots")
    return Section(
        "Best trials",
        widget=curves_widget([curve], x_title="Trial"),
        table=rows,
        sentences={"Failed": _failures(study)},
    )


def _heat_map(study: Tuning) -> Section:
    """Map the scores over the two parameters that have the most values."""
    axes = {name: _in_order([trial.values[name] for trial in study.trials]) for name in study.best.values}
    across, down = [*sorted(axes, key=lambda name: -len(axes[name])), ""][:2]

    def place(trial: Trial) -> list[int]:
        return [axes[name][str(trial.values[name])] if name else 0 for name in (down, across)]

    def data() -> dict[str, object]:
        scores = np.full((len(axes.get(down, "-")), len(axes[across])), np.nan)
        for trial in study.trials:
            if trial.score is not None:
                scores[*place(trial)] = np.fmax(scores[*place(trial)], study.yearly(trial.score) or 0)
        labels = {side: [*map(as_label, axes.get(name, [""]))] for side, name in (("x", across), ("y", down))}
        titles = {"xTitle": as_label(across), "yTitle": as_label(down), "name": as_label(_score_name(study))}
        centre = 1 if study.objective == "profit-factor" else 0
        marks = {"picked": place(study.best), "peak": place(study.peak), "centre": centre}
        return json_object({"z": scores, **labels, **titles, **marks})

    others = " Each square shows its best over the other parameters." if len(axes) > 2 else ""
    legend = (Key("Picked", "ink", "star"), Key("Peak", "ink", "dots"))
    return Section("Heat map", f"{_score_name(study)} on the bars that chose.{others}", Widget("heat", data, legend))


def _in_order(values: list[Any]) -> dict[str, int]:
    """Return the place of each value on its axis, by its text."""
    are_numbers = all(type(value) in (int, float) for value in values)
    return {
        text: place for place, text in enumerate(dict.fromkeys(map(str, sorted(values) if are_numbers else values)))
    }


def _failures(study: Tuning) -> list[str]:
    failed = [trial for trial in study.trials if trial.failure is not None]
    lines = [
        f"Trial {trial.number} ({assignments(trial.values)}): {trial.failure}" for trial in failed[:MOST_TRIALS_SHOWN]
    ]
    others = [str(trial.number) for trial in failed[MOST_TRIALS_SHOWN:]]
    also = ", ".join(others) if len(others) <= _MOST_NUMBERS_LISTED else f"{len(others):,} others"
    return [*lines, also and f"Also {also}; --json gives their causes."]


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
    yearly = study.bars_per_year**0.5
    confidence = (
        f"the confidence that its Sharpe of {number(yearly * score_of(run))} beats the "
        f"{number(yearly * study.deflated.benchmark)} that luck gives the best of so many"
    )
    tiles = [
        Tile("Trials counted", f"{study.trials_counted:,}", _trial_count(study)),
        Tile("The best made", number(metrics.total_net_profit, signed=True), trades, metrics.total_net_profit),
        Tile("Deflated Sharpe", study.deflated_text, confidence),
    ]
    if grid := study.grid:
        overfitting = "how often the best of half the bars is below the median on the other half"
        tiles[2:] = [
            Tile("Against the grid", p_text(grid.p_value), "that luck makes any cell look as good, by Hansen's test"),
            Tile(
                "Overfitting", wording.UNDEFINED if grid.overfitting is None else f"{grid.overfitting:.0%}", overfitting
            ),
        ]
    equity = curves_widget([Curve("Equity", run.time, run.equity)])
    sections = [
        _heat_map(study),
        _best_trials(study),
        Section("The best trial, on the bars that chose it", widget=equity),
        Section("Costs and notes", sentences={"Costs assumed": tested.cost_lines, "Notes": wording.notes_on(tested)}),
    ]
    title = f"Tuning {tested.trader} on {tested.symbol} {tested.timeframe}, in {tested.currency}"
    return Document(title, subject, labels, tiles, sections)


def tuning_json(study: Tuning) -> dict[str, object]:
    def trial_json(trial: Trial) -> dict[str, object]:
        score, early = study.yearly(trial.score), study.yearly(trial.early_score)
        scores = {"score": score, "plateau": study.yearly(trial.plateau), "sharpe": None, "early_sharpe": None}
        if study.objective == SHARPE:
            scores |= {"sharpe": score, "early_sharpe": early}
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
            "sharpe_expected_by_luck": round(study.deflated.benchmark * study.bars_per_year**0.5, 4),
            "objective": study.objective,
            "grid_p_value": study.grid and study.grid.p_value,
            "overfitting_probability": study.grid and study.grid.overfitting,
            "trials_counted": study.trials_counted,
            "earlier_trials": study.earlier_trials,
            "best": trial_json(study.best),
            "peak": trial_json(study.peak),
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
