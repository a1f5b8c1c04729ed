"""Bar files as traders have them."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tradesim.errors import TradesimError
from tradesim.market.bars import Bars

if TYPE_CHECKING:
    import pandas


def read_bars(
    source: "str | os.PathLike[str] | pandas.DataFrame",
    *,
    timezone: str | None = None,
    timeframe: str | None = None,
    date_order: str | None = None,
) -> Bars:
    """Checked bid bars from a MetaTrader 5 export."""
    import pandas

    if isinstance(source, pandas.DataFrame):
        name, table = "DataFrame", source if source.index.dtype.kind != "M" else source.reset_index(names="time")
    else:
        name = Path(source).name
        try:
            tabbed = b"\t" in Path(source).read_bytes()[:200]
        except OSError as error:
            raise TradesimError(f"Cannot read {source}: {error.strerror}.") from error
        table = pandas.read_csv(source, sep="\t" if tabbed else ",")
    table = table.rename(columns=lambda column: column.strip("<>").lower().replace("_", ""))
    stamps = [table[column].astype(str) for column in ("date", "time", "datetime") if column in table]
    stamp = stamps[0] if len(stamps) == 1 else stamps[0] + " " + stamps[1]
    time = pandas.to_datetime(stamp).to_numpy().astype("datetime64[s]").astype(np.int64)
    open_, high, low, close = (table[column].to_numpy(float) for column in ("open", "high", "low", "close"))
    digits = next((d for d in range(9) if np.allclose(np.round(close, d), close, rtol=1e-12, atol=0)), None)
    volumes = [table[column].to_numpy(float) for column in ("tickvol", "tickvolume", "volume") if column in table]
    return Bars(
        time,
        open_,
        high,
        low,
        close,
        volumes[0] if volumes else np.zeros(len(time)),
        int(np.median(np.diff(time))),
        spread=table["spread"].to_numpy(float) / 10**digits if "spread" in table and digits is not None else None,
        digits=digits,
        source=name,
        symbol=Path(name).stem.split("_")[0].upper(),
    )
