"""Random NIR graphs of every type, against the rules in f64. The argument is the back end."""

import collections

import numpy as np
from nir_support import nir, write_file
from support import FolderTest, main, open_engine, peer

import neurotick

reference = peer("nir_reference")

GRAPHS, STEPS = 300, 24
# Nearer to a threshold than this, f32 and f64 may decide differently.
MARGIN = 2e-5


class RandomTest(FolderTest):
    def compare(self, seed, seen):
        made = reference.RandomGraph(seed)
        graph, names = made.graph()
        batch, subtracts = made.pick(1, 1, 3), made.pick(True, False)
        path = neurotick.import_nir(
            made.pick(write_file(graph.to_dict()), graph),
            "model",
            dt=made.dt,
            reset="subtract" if subtracts else "value",
            batch=batch,
            voltages=True,
        )
        inputs = {
            name: made.random.uniform(-0.3, 1, (STEPS, batch, *made.shapes[name])).astype("f4")
            for name, _, sources in made.steps
            if not sources
        }
        with open_engine(path) as engine:
            ours = engine.run({name: x.reshape(STEPS, -1) for name, x in inputs.items()})
        spiking = [name for name, node, _ in made.steps if hasattr(node, "v_threshold")]
        self.assertEqual(set(ours.spikes), {names[name] for name in spiking})
        outputs = [name for name, node in graph.nodes.items() if isinstance(node, nir.Output)]
        for stream in range(batch):
            rules = reference.Reference(made.steps, made.shapes, made.dt, subtracts)
            for step in range(STEPS):
                right = rules.step({name: x[step, stream] for name, x in inputs.items()})
                if rules.margin < MARGIN:
                    break
                compared = {name: right[name] for name in outputs}
                compared |= {f"{names[name]}.v": v for name, v in rules.v.items()}
                for name, values in compared.items():
                    row = ours[name].reshape(STEPS, batch, -1)[step, stream]
                    np.testing.assert_allclose(row, values.ravel(), 1e-4, 1e-4, err_msg=name)
                for name in spiking:
                    rows = ours.spikes[names[name]]
                    streams = rows[:, 2] if batch > 1 else 0
                    fired = rows[(rows[:, 0] == step) & (streams == stream), 1]
                    np.testing.assert_array_equal(fired, np.flatnonzero(right[name]), name)
                    seen["spikes"] += len(fired)
                seen["compared"] += 1
            seen["steps"] += STEPS
        seen.update(type(node).__name__ for _, node, _ in made.steps)

    def test_spikes_are_exact_and_values_are_close(self):
        seen = collections.Counter()
        for seed in range(GRAPHS):
            with self.subTest(seed=seed):
                self.compare(seed, seen)
        print(dict(seen))
        self.assertGreater(seen["compared"], 0.9 * seen["steps"])
        self.assertGreater(seen["spikes"], 10 * seen["compared"])
        self.assertEqual([kind for kind in neurotick.nir.node.FIELDS if seen[kind] < 10], [])


if __name__ == "__main__":
    main()
