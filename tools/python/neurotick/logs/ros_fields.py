"""Flattens a ROS message into numbers, and names them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import Any, NamedTuple

from rosbags.interfaces import Nodetype
from rosbags.typesys.store import Typestore

from .streams import LONGEST_ARRAY

Message = Any
Shape = tuple[Any, ...]
"""All that decides a message's columns: its joint names, then each array's length or shapes."""

HEADER = "std_msgs/msg/Header"
_NOT_DATA = (HEADER, "std_msgs/msg/MultiArrayLayout")
_PLACEHOLDER = "structure_needs_at_least_one_member"
_JOINT_NAMES = ("name", "names", "joint_names", "interface_names")


class Name(NamedTuple):
    column: str
    joint: str = ""


class _Array(NamedTuple):
    path: str
    get: Callable[[Message], Any]
    element: Fields | None
    """None for an array of numbers."""
    limit: float


class Fields:
    """The numbers of one type. `is_named` says which long arrays are wanted all the same."""

    def __init__(
        self, store: Typestore, name: str, is_named: Callable[[str], bool] = lambda _: False
    ) -> None:
        self.scalars: list[str] = []
        self.arrays: list[_Array] = []
        self.texts: list[str] = []
        self.joint_names: str | None = None
        self._add(store, name, "", is_named)
        self._get = attrgetter(*self.scalars) if self.scalars else None

    def _add(self, store: Typestore, name: str, at: str, is_named: Callable[[str], bool]) -> None:
        fields: Any = store.fielddefs[name][1]
        for field, (kind, detail) in fields:
            path = at + field
            is_array = kind in (Nodetype.ARRAY, Nodetype.SEQUENCE)
            if is_array:
                kind, detail = detail[0]
            if field == _PLACEHOLDER or detail in _NOT_DATA:
                continue
            if kind == Nodetype.BASE and detail[0] in ("string", "wstring"):
                if is_array and path in _JOINT_NAMES and not self.joint_names:
                    self.joint_names = path
                else:
                    self.texts.append(path)
            elif is_array:
                element = Fields(store, detail) if kind == Nodetype.NAME else None
                limit = float("inf") if is_named(path) else LONGEST_ARRAY
                self.arrays.append(_Array(path, attrgetter(path), element, limit))
                self.texts += [f"{path}.*.{text}" for text in element.texts] if element else []
            elif kind == Nodetype.NAME:
                self._add(store, detail, f"{path}.", is_named)
            else:
                self.scalars.append(path)

    def read(self, message: Message, numbers: list[float]) -> Shape:
        """Appends to `numbers`. In the shape, an array that is too long is None."""
        if self._get:
            found = self._get(message)
            numbers += found if len(self.scalars) > 1 else (found,)
        shape: list[Any] = [tuple(getattr(message, self.joint_names)) if self.joint_names else ()]
        for _, get, element, limit in self.arrays:
            items, before = get(message), len(numbers)
            if len(items) > limit:
                shape.append(None)
            elif element is None:
                numbers += items.tolist()
                shape.append(len(items))
            else:
                shape.append(tuple(element.read(item, numbers) for item in items))
                if len(numbers) - before > limit:
                    del numbers[before:]
                    shape[-1] = None
        return tuple(shape)

    def names(self, at: str, shape: Shape, too_long: set[str]) -> Iterator[Name]:
        """A name for each number that `read` gave. Adds the arrays it passed over to `too_long`."""
        yield from (Name(f"{at}.{path}") for path in self.scalars)
        joints = shape[0] if all(shape[0]) and len(set(shape[0])) == len(shape[0]) else ()
        for array, size in zip(self.arrays, shape[1:], strict=True):
            if size is None:
                too_long.add(f"{at}.{array.path}")
                continue
            count = len(size) if array.element else size
            for index in range(count):
                joint = joints[index] if count == len(joints) else ""
                item = f"{at}.{joint}.{array.path}" if joint else f"{at}.{array.path}.{index}"
                if array.element:
                    inner = array.element.names(item, size[index], too_long)
                    yield from (Name(name.column, joint) for name in inner)
                else:
                    yield Name(item, joint)
