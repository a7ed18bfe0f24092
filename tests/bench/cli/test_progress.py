from types import SimpleNamespace

import pytest

from bench.util import progress


@pytest.mark.parametrize("kept", [0, 500])
def test_images_that_were_kept_do_not_shorten_the_time_remaining(monkeypatch, capsys, kept):
    clock = SimpleNamespace(monotonic=lambda: seconds)
    monkeypatch.setattr(progress, "time", clock)
    seconds = 0
    with progress.progress_display("slow", kept + 70, True) as show:
        for made in range(11):
            seconds = 60 * made + 20 * bool(kept)
            show(kept + made)
    assert capsys.readouterr().err.endswith(", 1:00:00 remaining\n")
