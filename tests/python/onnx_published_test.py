"""Robot policies that their makers published, against ONNX Runtime."""

import os
import sys
from pathlib import Path

from onnx_support import AgreementTest
from support import main

DATA = os.environ.get("TEST_DATA")


class PublishedTest(AgreementTest):
    def assert_all_run(self, ticks, batch):
        files = sorted(Path(DATA, "data/policies").glob("*.onnx"))
        self.assertGreaterEqual(len(files), 9)
        for path in files:
            with self.subTest(path.stem):
                self.assert_runs(path, ticks, batch)

    def test_one_stream(self):
        self.assert_all_run(200, 1)

    def test_a_small_batch(self):
        self.assert_all_run(20, 3)

    def test_a_large_batch(self):
        self.assert_all_run(4, 67)


if __name__ == "__main__":
    if not DATA or not Path(DATA, "data/policies").is_dir():
        print("skipped: NEUROTICK_TEST_DATA names no folder with data/policies")
        sys.exit(77)
    main()
