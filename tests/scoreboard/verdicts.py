"""What the scoreboard's summary says of a target."""

import unittest

from cells import Cell
from measure import Result
from report import Comparison, summary
from rows import Target

COMPARISON = Comparison("speed", "ours", Target("large", 1.05, 0.95, ("flang", "MKL")))


def verdict(turns, absent):
    return summary(COMPARISON, [Result(Cell.parse("real8 128"), turns, absent)])[-1]


class Verdicts(unittest.TestCase):
    def test_the_best_peer_decides(self):
        self.assertEqual(verdict({"ours": [1], "flang": [7], "MKL": [1.1]}, {}), "yes")
        self.assertEqual(verdict({"ours": [1], "flang": [7], "MKL": [1.0]}, {}), "no")

    def test_a_peer_that_is_not_installed_gives_no_pass(self):
        self.assertEqual(
            verdict({"ours": [1], "flang": [7]}, {"MKL": "missing"}),
            "not judged without MKL",
        )

    def test_only_the_targets_own_able_peers_are_needed(self):
        self.assertEqual(
            verdict({"ours": [1], "flang": [7]}, {"MKL": "n/a", "libxsmm": "missing"}),
            "yes",
        )


if __name__ == "__main__":
    unittest.main()
