"""A short search by Helion's own autotuner, and a spy on it."""

import helion
import probe
from helion.autotuner import RandomSearch
from helion.autotuner.base_search import BaseSearch
from helion.autotuner.local_cache import LocalAutotuneCache

_search = BaseSearch.autotune
BaseSearch.autotune = lambda self, **options: probe.compiling("search") or _search(self, **options)


def tuned(function, **settings):
    def autotuner(kernel, arguments, **_):
        return LocalAutotuneCache(RandomSearch(kernel, arguments, count=4))

    return helion.kernel(function, autotuner_fn=autotuner, **settings)
