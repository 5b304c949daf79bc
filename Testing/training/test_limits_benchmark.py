import sys

import pytest

from training.benchmarks.limits import cost_of

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no resource module")


def test_a_commands_peak_memory_is_its_own_not_its_parents():
    assert cost_of([sys.executable, "-S", "-c", "pass"]).peak_gb < 0.05
    assert 0.1 < cost_of([sys.executable, "-S", "-c", "b'x' * 100_000_000"]).peak_gb < 0.15


def test_a_command_that_fails_is_not_measured():
    with pytest.raises(RuntimeError, match="no luck"):
        cost_of([sys.executable, "-S", "-c", "raise SystemExit('no luck')"])
