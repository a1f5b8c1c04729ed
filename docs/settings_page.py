"""Write docs/settings.md from the settings' own definitions: ``python docs/settings_page.py``."""

import json
from pathlib import Path

from tradesim.agents import find_agent
from tradesim.agents.settings import ActorCriticSettings
from tradesim.training.settings import TrainingSettings

INTRODUCTION = """\
# Settings

Change an agent's settings with `--set KEY=VALUE`, or put them in a TOML file for `--config`. `--set` wins over the
file, and both win over `--recipe`. A model stores all of its settings. [agents.md](agents.md#recipes) says what each
recipe is for. `linear` has the first group only.

```toml
rounds = 10
critic_widths = [128, 128]
```

The account's terms and costs are options of their own: see [fills.md](fills.md). This page is written by
`python docs/settings_page.py`.
"""


def spelled(value):
    return "" if value is None else f"`{json.dumps(value)}`"


def page():
    bac, smac = find_agent("bac"), find_agent("smac")
    groups = [
        ("Every agent", TrainingSettings, (bac, smac)),
        ("BAC and SMAC", ActorCriticSettings, (bac, smac)),
        ("BAC", bac.settings_type, (bac,)),
        ("SMAC", smac.settings_type, (smac,)),
    ]
    lines, listed = [INTRODUCTION], set()
    for title, kind, agents in groups:
        lines += [f"## {title}", "", "| Setting | Default | Classic | Article | Meaning |", "|---|---|---|---|---|"]
        for name, field in kind.model_fields.items():
            if name not in listed:
                cells = []
                for recipe in ("default", "classic", "article"):
                    values = {one.name.upper(): spelled(getattr(one.settings(recipe, {}), name)) for one in agents}
                    alike = len(set(values.values())) == 1
                    cells.append(values.popitem()[1] if alike else ", ".join(map(" ".join, values.items())))
                lines.append(f"| `{name}` | {' | '.join(cells)} | {' '.join(field.description.split())} |")
        lines.append("")
        listed |= set(kind.model_fields)
    return "\n".join(lines)


if __name__ == "__main__":
    Path(__file__).with_name("settings.md").write_text(page(), encoding="utf-8")
