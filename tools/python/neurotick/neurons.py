"""A network's neurons as a DataFrame."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from . import _core

if TYPE_CHECKING:
    import pandas as pd


def _memberships(engine: _core.Engine, node: str | None, neurons: int) -> pd.Categorical:
    """The names of the groups that each neuron is in."""
    import pandas as pd

    codes = np.zeros(neurons, np.int64)
    labels = [""]
    for name in engine._groups(node):
        members = np.unique(engine.group(name, node))
        before, places = np.unique(codes[members], return_inverse=True)
        codes[members] = len(labels) + places
        labels += [f"{labels[code]}, {name}" if code else name for code in before]
    return pd.Categorical.from_codes(codes - 1, labels[1:]).remove_unused_categories()


def neuron_table(engine: _core.Engine, node: str | None) -> pd.DataFrame:
    import pandas as pd

    ids = engine.neuron_ids(node)
    table = {"neuron": pd.Categorical.from_codes(np.arange(len(ids)), ids)}
    columns = engine._neuron_columns(node)
    for name, values, cells in columns:
        own_name = f"{name}_" if name in table else name
        table[own_name] = pd.Categorical.from_codes(cells.astype(np.int64) - 1, values[1:])
    if not columns:
        table["groups"] = _memberships(engine, node, len(ids))
    return pd.DataFrame(table)
