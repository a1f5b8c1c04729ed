import pytest

from tradesim.base.errors import TradesimError
from tradesim.data.reading import read_bars


@pytest.fixture
def read(tmp_path):
    """Read these lines as a file."""

    def read(*lines, name="bars.csv", encoding="utf-8", end="\n", **options):
        path = tmp_path / name
        path.write_bytes("".join(line + end for line in lines).encode(encoding))
        return read_bars(path, **options)

    return read


@pytest.fixture
def refusal(read):
    """The message with which these lines are refused."""

    def refusal(*lines, **options):
        with pytest.raises(TradesimError) as caught:
            read(*lines, **options)
        return str(caught.value)

    return refusal
