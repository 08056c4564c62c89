"""The rules for the library's includes and its largest structs.

Each check takes `sources`, which maps paths from the root to their text, and lists what is wrong.
"""

import graphlib
import re
from pathlib import PurePosixPath

# A layer includes only itself and those before it. A folder belongs to the nearest layer around it.
LAYERS = (
    "kernels",
    "graphs/model",
    "graphs/plan",
    "graphs/backends",
    "graphs/ops",
    "graphs/learning",
    "graphs/learning/gradient",
    "graphs/registry",
    "runtime/include",
    "runtime/system",
    "runtime/formats",
    "runtime/connectome",
    "runtime/onnx/file",
    "runtime/onnx/arrays",
    "runtime/onnx/operators",
    "runtime/onnx/import",
    "runtime/config",
    "runtime/checkpoint",
    "runtime/stats",
    "runtime/ports",
    "runtime/instance",
    "runtime/plugins",
    "runtime/stream",
    "runtime/engine",
    "runtime/control",
    "runtime/api",
)
LIBRARY = ("kernels", "graphs", "runtime")

# Of the whole library, only the folders on the right include what is on the left.
PRIVATE = {
    "graphs/learning": ("graphs/learning", "graphs/registry"),
    "runtime/engine/engine.h": ("runtime/engine", "runtime/control", "runtime/api"),
}

# The one cycle between folders: a chain includes each family's kernels, and a family's CUDA
# launches include this.
CHAIN_LINK = "kernels/chain/link.cuh"

MAX_FIELDS = 20
BOUNDED_STRUCTS = ("nt_node", "nt_tensor", "nt_engine", "nt_control")


def is_within(path, folders):
    return any(PurePosixPath(path).is_relative_to(folder) for folder in folders)


def includes(sources):
    """Each pair of a file and a file of the library that it includes."""
    for path, text in sources.items():
        for name in re.findall(r'^\s*#\s*include\s*["<]([^">]+)', text, re.MULTILINE):
            found = (str(PurePosixPath(path).parent / name), name, f"runtime/include/{name}")
            yield from [(path, header) for header in found if header in sources][:1]


def layer_of(path):
    """Its index, or -1 for none."""
    return max((i for i, layer in enumerate(LAYERS) if is_within(path, [layer])), default=-1)


def check_layers(sources):
    strays = [f"{path} is in no layer" for path in sources if layer_of(path) < 0]
    return strays + [
        f"{path} includes {header}, of a later layer"
        for path, header in includes(sources)
        if layer_of(header) > layer_of(path)
    ]


def check_private(sources):
    return [
        f"{path} includes {header}, which is only for {', '.join(users)}"
        for path, header in includes(sources)
        for private, users in PRIVATE.items()
        if is_within(header, [private]) and not is_within(path, users)
    ]


def find_cycle(pairs, group_of):
    """One cycle between the groups of the files, as a list with one message; or an empty list."""
    order = graphlib.TopologicalSorter()
    for path, header in pairs:
        if group_of(path) != group_of(header):
            order.add(group_of(header), group_of(path))
    try:
        order.prepare()
    except graphlib.CycleError as error:
        return [" includes ".join(map(str, error.args[1]))]
    return []


def check_folder_cycles(sources):
    pairs = [
        (path, header)
        for path, header in includes(sources)
        if not (header == CHAIN_LINK and path.endswith(".cu"))
    ]
    return find_cycle(pairs, lambda path: PurePosixPath(path).parent)


def check_module_cycles(sources):
    """A module is x.c with x.h."""
    pairs = [pair for pair in includes(sources) if not is_within(pair[0], ["kernels"])]
    return find_cycle(pairs, lambda path: PurePosixPath(path).with_suffix(""))


def count_fields(body):
    """`body` is what follows a struct's opening brace, with no comments."""
    counts = [0]
    for token in re.findall(r"\}\s*;|[{}(),;]", body):
        if token in "{(":
            counts.append(0)
        elif token in ",;":
            counts[-1] += 1
        elif len(counts) == 1:
            break
        else:
            # The members of a struct or union with no name are the outer struct's own.
            inner = counts.pop()
            counts[-1] += inner if token.endswith(";") else 0
    return counts[0]


def field_counts(sources, name):
    """For each file that defines the struct, its number of fields."""
    counts = {}
    for path, text in sources.items():
        code = re.sub(r"/\*.*?\*/|//[^\n]*", "", text, flags=re.DOTALL)
        if found := re.search(rf"\bstruct\s+{name}\s*\{{", code):
            counts[path] = count_fields(code[found.end() :])
    return counts


def check_fields(sources):
    wrong = []
    for name in BOUNDED_STRUCTS:
        counts = field_counts(sources, name)
        if not counts:
            wrong.append(f"struct {name} is defined nowhere")
        wrong += [
            f"{name} in {path} has {n} fields" for path, n in counts.items() if n > MAX_FIELDS
        ]
    return wrong
