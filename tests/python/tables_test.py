"""Inputs and tensors that come with names or masks."""

import collections
import unittest
import warnings

import numpy as np
from support import peer

import neurotick
from neurotick import Engine

pd = peer("pandas")
NAMES = ["angle", "speed", "load", "heat", "tilt", "slip"]


def echo(batch=1, **inputs):
    """Gives each input back, as the output NAME_seen."""
    nodes = {f"{name}_copy": {"op": "scale", "from": name} for name in inputs}
    outputs = {f"{name}_seen": f"{name}_copy" for name in inputs}
    model = {"version": 1, "period": "1ms", "batch": batch, "inputs": inputs}
    return Engine(model | {"nodes": nodes, "outputs": outputs})


def made_up(random, names, rows=5):
    values = random.standard_normal((rows, len(names))).astype(np.float32)
    return pd.DataFrame(values, columns=names)


def shuffled(random, table):
    return table[random.permutation(table.columns)]


class NamesTest(unittest.TestCase):
    def test_each_form_of_table_is_read_by_name(self):
        for seed in range(8):
            random = np.random.default_rng(seed)
            size = int(random.integers(2, len(NAMES) + 1))
            names = NAMES[:size] if seed % 2 else [f"x.{index}" for index in range(size)]
            engine = echo(x={"columns": names} if seed % 2 else size)
            right = made_up(random, names)
            table = shuffled(random, right.assign(note="text"))
            forms = [
                table,
                table.rename(columns=lambda name: f" {name.upper()}"),
                table.convert_dtypes(),
                table.to_records(index=False),
                table.to_dict("records"),
                [row for _, row in table.iterrows()],
            ]
            for form in forms:
                np.testing.assert_array_equal(engine.run(form)["x_seen"], right)
                np.testing.assert_array_equal(engine.run({"x": form})["x_seen"], right)
            rows = [table.iloc[1], table.iloc[[2]], table.to_records(index=False)[3]]
            for index, row in enumerate(rows, 1):
                np.testing.assert_array_equal(engine.step(row), right.iloc[index])
                np.testing.assert_array_equal(engine.act({"x": row}), right.iloc[index])

    def test_a_named_tuple_and_a_dict_are_rows(self):
        engine = echo(x={"columns": NAMES[:2]})
        row = collections.namedtuple("Row", "speed angle")(30, 1)
        np.testing.assert_array_equal(engine.step(row), [1, 30])
        np.testing.assert_array_equal(engine.step({"x": {"speed": 4, "angle": 2}}), [2, 4])

    def test_one_table_feeds_all_inputs(self):
        random = np.random.default_rng(0)
        table = made_up(random, ["angle", "speed", "u", "w.0", "w.1"])
        engine = echo(x={"columns": NAMES[:2]}, u=1, w=2)
        whole = shuffled(random, table.assign(tick=range(7, 12)))
        for form in (whole, whole.to_dict("records")):
            np.testing.assert_array_equal(np.hstack([*engine.run(form).outputs.values()]), table)
        np.testing.assert_array_equal(
            np.hstack([*engine.step(whole.iloc[2]).values()]), table.iloc[2]
        )
        np.testing.assert_array_equal(engine.run(table.u * 2)["u_seen"][:, 0], table.u * 2)

    def test_streams_are_rows_of_a_tick_or_part_of_the_names(self):
        random = np.random.default_rng(1)
        engine = echo(3, x={"columns": NAMES[:2]})
        table = made_up(random, [f"{name}@{stream}" for stream in range(3) for name in NAMES[:2]])
        right = table.to_numpy().reshape(-1, 3, 2)
        np.testing.assert_array_equal(engine.run(shuffled(random, table))["x_seen"], right)
        np.testing.assert_array_equal(engine.step(shuffled(random, table).iloc[1]), right[1])
        streams = {"speed": right[2, :, 1], "angle": right[2, :, 0]}
        np.testing.assert_array_equal(engine.step(pd.DataFrame(streams)), right[2])
        np.testing.assert_array_equal(engine.step({"x": streams}), right[2])

    def test_a_table_without_fitting_names_is_taken_in_order(self):
        table = made_up(np.random.default_rng(2), ["b", "a"])
        np.testing.assert_array_equal(echo(x=2).run(table)["x_seen"], table)
        np.testing.assert_array_equal(echo(x=2).run(table.to_records(False))["x_seen"], table)
        named = echo(x={"columns": NAMES[:2]}, u={"columns": ["load"]})
        run = named.run({"x": pd.DataFrame(table.to_numpy()), "u": table.a})
        np.testing.assert_array_equal(run["x_seen"], table)
        np.testing.assert_array_equal(run["u_seen"][:, 0], table.a)

    def test_what_is_ambiguous_is_refused_before_any_tick(self):
        engine = echo(x={"columns": NAMES[:2]}, load=1)
        table = made_up(np.random.default_rng(3), NAMES[:3])
        mistakes = [
            ("no column 'speed'", table.rename(columns={"speed": "sped"})),
            ("no column 'load'", table.rename(columns={"load": "lode"})),
            ("no column 'angle'", {"x": table.set_axis(list("abc"), axis=1)[["a", "b"]]}),
            ("2 columns are named 'angle'", pd.concat([table, table.angle], axis=1)),
            ("'tick' must rise by 1", table.assign(tick=[0, 1, 2, 5, 6])),
            ("'load' needs numbers", table.assign(load="heavy")),
            ("real numbers", table.assign(load=pd.Timestamp(0))),
            ("real numbers", np.ones((5, 2), complex)),
            ("did you mean 'load'", {"lod": table.load}),
        ]
        for message, inputs in mistakes:
            with self.assertRaisesRegex(neurotick.ArgumentError, message):
                engine.run(inputs)
        self.assertEqual(engine.tick, 0)


def hidden_forms(values, mask):
    masked = np.ma.array(np.where(mask, -999, values), mask=mask)
    objects = np.where(mask, None, values)
    return [
        masked,
        list(masked),
        [list(row) for row in masked],
        [np.ma.masked if row.mask.all() else row for row in masked],
        objects,
        objects.tolist(),
        np.where(mask, pd.NA, values).tolist(),
        pd.DataFrame(objects).astype("Int64"),
        pd.DataFrame(objects).astype("Float32"),
    ]


class TimeTest(unittest.TestCase):
    def test_a_time_column_that_disagrees_with_the_period_is_named(self):
        engine, rows = echo(x=1), np.arange(50)
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            for times in (rows / 1e3, rows * 1000 + 7, pd.to_datetime(rows, unit="ms")):
                engine.run(pd.DataFrame({"time": times, "x": rows}))
        for times, doubt in [(rows / 100, "does not step"), (rows + 90 * (rows > 20), "row 20")]:
            with self.assertWarnsRegex(UserWarning, doubt):
                engine.run(pd.DataFrame({"Time": times, "x": rows}))


class MaskTest(unittest.TestCase):
    def test_a_tables_blanks_are_ticks_with_no_new_sample(self):
        table = made_up(np.random.default_rng(0), ["fast", "slow", "reward"], 200)
        table.loc[table.index % 4 != 0, "slow"] = np.nan
        table.loc[table.index % 50 != 7, "reward"] = np.nan
        table.loc[101:139, "slow"] = np.nan
        untouched = table.copy()
        engine = echo(x={"columns": ["fast", "slow"]}, reward={"size": 1, "kind": "event"})
        seen = engine.run(table)
        np.testing.assert_array_equal(seen["x_seen"], table[["fast", "slow"]].ffill())
        np.testing.assert_array_equal(seen["reward_seen"], table[["reward"]].fillna(0))
        self.assertEqual(engine.stats()["replaced_inputs"], len(range(104, 140)))
        pd.testing.assert_frame_equal(table, untouched)

    def test_a_masked_input_or_label_is_a_missing_one(self):
        for seed in range(6):
            random = np.random.default_rng(seed)
            size = int(random.integers(1, 5))
            model = {
                "version": 1,
                "period": "1ms",
                "inputs": {"x": size, "label": {"size": size, "kind": "target"}},
                "nodes": {"head": {"op": "dense", "from": "x", "units": size}},
                "outputs": {"y": "head"},
                "learn": {"output": "head", "target": "label"},
            }
            rows = {name: random.integers(-5, 5, (40, size)) for name in model["inputs"]}
            name = ("x", "label")[seed % 2]
            mask = random.random((40, size)) < 0.3
            right = Engine(model).run(rows | {name: np.where(mask, np.nan, rows[name])})["y"]
            self.assertFalse(np.array_equal(right, Engine(model).run(rows)["y"]))
            for form in hidden_forms(rows[name], mask):
                np.testing.assert_array_equal(Engine(model).run(rows | {name: form})["y"], right)
                engine, form = Engine(model), getattr(form, "iloc", form)
                ticks = [{key: rows[key][t] for key in rows} | {name: form[t]} for t in range(40)]
                np.testing.assert_array_equal([*map(engine.step, ticks)], right)

    def test_a_masked_index_is_an_empty_place(self):
        model = {
            "version": 1,
            "period": "1ms",
            "inputs": {"seen": {"size": 3, "indices": 9}},
            "nodes": {"wide": {"op": "sparse", "from": "seen", "units": 4}},
            "outputs": {"y": "wide"},
        }
        engine = Engine(model)
        right = engine.run([[4, 7, -1], [2, -1, -1], [-1, -1, -1]])["y"]
        forms = [
            np.ma.masked_equal([[4, 7, 5], [2, 5, 5], [5, 5, 5]], 5),
            pd.DataFrame({"seen": ["4 7", "2", None]}),
            pd.DataFrame({"seen": [[4, 7], [2], []]}),
        ]
        for form in forms:
            np.testing.assert_array_equal(engine.run(form)["y"], right)
        self.assertEqual(engine.stats()["skipped_indices"], 0)

    def test_a_tensor_keeps_its_masked_elements(self):
        random = np.random.default_rng(0)
        nodes = {"head": {"op": "dense", "from": "x", "units": 5}}
        engine = Engine({"version": 1, "period": "1ms", "inputs": {"x": 3}, "nodes": nodes})
        first = engine["head.weight"]
        values, mask = random.integers(1, 9, first.shape), random.random(first.shape) < 0.5
        for form in hidden_forms(values, mask):
            engine["head.weight"] = first
            engine["head.weight"] = form
            np.testing.assert_array_equal(engine["head.weight"], np.where(mask, first, values))


if __name__ == "__main__":
    unittest.main()
