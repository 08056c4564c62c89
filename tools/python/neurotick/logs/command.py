"""`neurotick convert`."""

from __future__ import annotations

import argparse
import signal
import sys
import warnings
from pathlib import Path

from ..engine import Engine
from ..errors import ArgumentError, Error, RefusedError
from .csv_file import check_output, write_csv
from .durations import UNITS_NS, in_words
from .reading import STAMPS, make_request, read_table
from .streams import counted


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "neurotick convert",
        description="Writes a ROS bag, a PX4 ULog or Parquet as the CSV that `run --input` plays.",
    )
    add = parser.add_argument
    add("path", metavar="FILE", type=Path, help="the log, or its folder")
    add("-o", "--output", required=True, type=Path, metavar="CSV", help="a file, or - for stdout")
    pace = parser.add_mutually_exclusive_group(required=True)
    pace.add_argument("--period", help="of a row, like 2ms, 500Hz or 1/60s")
    pace.add_argument("--model", type=Path, help="take the period of this model")
    for kind in ("topics", "columns"):
        add(
            f"--{kind}",
            action="extend",
            type=lambda text: text.split(","),
            metavar="A,B",
            help=f"read only these {kind}; * is a wildcard",
        )
    add("--start", metavar="TIME", help="skip this long from the first sample, like 10s")
    add("--end", metavar="TIME", help="stop this long after the first sample")
    add("--stamps", choices=STAMPS, help="take only these times of a bag")
    add("--definitions", metavar="FOLDER", help="the .msg files of types that a bag lacks")
    add("--time", metavar="NAME", help="of a Parquet table, or none for a row each tick")
    add("--time-unit", choices=UNITS_NS, help="of that column")
    return parser


def _say(text: object) -> None:
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))
    print(f"neurotick: {shown}", file=sys.stderr)


def _period_of(model: Path) -> float:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        with Engine(model, backend="cpu", overrides={"stream": None}) as engine:
            return engine.period


def _convert(options: argparse.Namespace) -> None:
    arguments = vars(options)
    output, model = arguments.pop("output"), arguments.pop("model")
    check_output(output, options.path)
    if model:
        options.period = _period_of(model)
    request = make_request(**arguments, is_command=True)
    table = read_table(request)
    for remark in request.remarks():
        _say(remark)
    try:
        kept = write_csv(table, output)
    except OSError as error:
        raise RefusedError(f"{output}: {error.strerror}") from error
    if kept:
        _say(f"the earlier {output} is kept as {kept.name}")
    rows = table.rows if table.own_rows is None else len(table.own_rows)
    _say(
        f"wrote {counted(rows, 'row')} of {counted(len(table.columns), 'column')}, "
        f"one every {in_words(table.period_ns)}, to {output}"
    )


def convert(words: list[str]) -> int:
    """Returns the exit status, as the other commands have it."""
    options = _parser().parse_args(words)
    # As after Ctrl-C, the draft is then removed.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    try:
        _convert(options)
    except (Error, OSError) as error:
        _say(error)
        return 2 if isinstance(error, ArgumentError) else 1
    except MemoryError:
        _say(f"{options.path}: out of memory; --topics or --columns reads less")
        return 1
    except KeyboardInterrupt:
        _say("interrupted")
        return 1
    return 0
