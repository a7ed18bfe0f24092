from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from bench.execution.options import Options
from bench.execution.session import open_session
from bench.observation.cache import Cache


def test_a_cache_that_another_thread_closes_keeps_what_it_was_given():
    with ThreadPoolExecutor(1) as worker:
        cache = worker.submit(Cache, True).result()
        worker.submit(cache.put, {"given last": b"value"}).result()
    cache.close()
    with closing(Cache(True)) as again:
        assert again.get("given last") == b"value"


def test_what_a_gpu_answered_is_not_given_to_a_cpu_run(monkeypatch):
    monkeypatch.setattr("torch.cuda.device_count", lambda: 2)
    with open_session(Options()) as session:
        session.cache.put({"by the cpu": b"cpu"})
    with open_session(Options(device="cuda:1")) as session:
        assert session.cache.get("by the cpu") is None
        session.cache.put({"by a gpu": b"gpu"})
    with open_session(Options(device="cuda")) as session:
        assert session.cache.get("by a gpu") == b"gpu"
    with open_session(Options()) as session:
        assert (session.cache.get("by a gpu"), session.cache.get("by the cpu")) == (None, b"cpu")
