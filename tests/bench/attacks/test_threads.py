import threading
from collections import defaultdict
from dataclasses import replace

import bench
from bench.attacks import reversal
from bench.util import resources
from facemodels.embedded.models import EmbeddedRecogniser
from facemodels.registry import MODELS


def test_only_a_recogniser_that_allows_it_is_asked_from_other_threads(people, monkeypatch):
    threads, embed, wary = defaultdict(set), EmbeddedRecogniser.embed, "embedded-recogniser-2"

    def noted(model, faces):
        threads[model.NAME].add(threading.current_thread())
        return embed(model, faces)

    monkeypatch.setattr(EmbeddedRecogniser, "embed", noted)
    monkeypatch.setattr(resources, "cores", lambda: 2)
    monkeypatch.setattr(reversal, "PER_THREAD", 1)
    monkeypatch.setitem(MODELS, wary, replace(MODELS[wary], is_thread_safe=False))
    in_no_cache = {"blocks": 11}  # no other test makes these outputs
    bench.run("pixelate", people, parameters=in_no_cache, limit=16, only="risk.reversal")
    assert threads["recogniser-2"] == {threading.current_thread()} < threads["recogniser"]
