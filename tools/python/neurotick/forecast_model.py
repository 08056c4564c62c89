"""The model behind `Forecaster` and `forecast`: one `forecast` node, and a tick a sample."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral

from .engine import Engine, Explanation
from .errors import ArgumentError

Names = str | Iterable[Hashable]

GREATEST_VALUE = 1e12
"""The engine takes a reading beyond this for one that failed."""

NO_SPREAD = 1e29
"""A spread beyond this stands for one that is not known yet."""


def list_names(names: Names, what: str) -> list[Hashable]:
    listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    if not listed:
        raise ArgumentError(f"there must be at least one name in `{what}`")
    for index, name in enumerate(listed):
        if name in listed[:index]:
            raise ArgumentError(f"`{what}` has {name!r} twice")
    return listed


def too_large(what: str, value: float) -> ArgumentError:
    return ArgumentError(
        f"{what} is {value:g}, which is beyond ±{GREATEST_VALUE:g}; scale it, or leave it out"
    )


@dataclass(frozen=True)
class Settings:
    """What a user may choose. Times are counts of samples, but for `budget`."""

    horizon: int
    delay: int
    memory: int | None
    budget: str | None

    def __post_init__(self) -> None:
        counts = {"horizon": (self.horizon, 0), "delay": (self.delay, 0)}
        if self.memory is not None:
            counts["memory"] = (self.memory, 1)
        for name, (count, least) in counts.items():
            if not isinstance(count, Integral) or count < least:
                raise ArgumentError(
                    f"`{name}` must be a whole number of samples, at least {least}, not {count!r}"
                )
        if self.horizon and self.delay:
            raise ArgumentError(
                "give `horizon` to predict later samples, or `delay` for labels that come late, "
                "but not both"
            )

    def open(self, inputs: int, targets: int) -> Engine:
        """Its one output is the predictions, then the spreads, then the surprises."""
        node = {"op": "forecast", "from": "x", "target": "y"}
        node["horizon"] = f"{self.horizon + self.delay}ms"
        if self.memory is not None:
            node["memory"] = f"{self.memory}ms"
        if self.budget is not None:
            node["budget"] = self.budget
        ports = {"op": "concat", "from": ["model", "model.spread", "model.surprise"]}
        model = {
            "version": 1,
            "period": "1ms",
            "inputs": {
                "x": {"size": inputs, "timeout": "never"},
                "y": {"size": targets, "kind": "target"},
            },
            "nodes": {"model": node, "ports": ports},
            "outputs": {"answer": "ports"},
        }
        return Engine(model, backend="cpu")


def explain_by_name(engine: Engine, inputs: Sequence[Hashable], channel: int) -> Explanation:
    """The shares are under the inputs' names, the greatest first."""
    explanation = engine.explain("model", channel)
    shares = zip(inputs, explanation.shares.values(), strict=True)
    return replace(explanation, shares=dict(sorted(shares, key=lambda item: -item[1])))
