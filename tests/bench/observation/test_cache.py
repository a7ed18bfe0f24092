from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from bench.observation.cache import Cache


def test_a_cache_that_another_thread_closes_keeps_what_it_was_given():
    with ThreadPoolExecutor(1) as worker:
        cache = worker.submit(Cache, True).result()
        worker.submit(cache.put, {"given last": b"value"}).result()
    cache.close()
    with closing(Cache(True)) as again:
        assert again.get("given last") == b"value"
