"""A variable that the code only writes to does not count."""

import pytest
from sources import IMPORTS, compile_with

from hotstart._fingerprint import fingerprint

BOOKKEEPING = {
    "list": "calls = []\ndef f(): calls.append(0)",
    "global count": "n = 0\ndef f():\n  global n\n  n += 1",
    "nonlocal": "def make(n):\n  def f():\n    nonlocal n\n    n += 1\n  return f\nf = make(0)",
    "item": "counts = [0]\ndef f(i=0):\n  counts[0] += 1\n  counts[i] += 1",
    "dict": "last = {}\ndef f(): last['at'] = object()",
    "attribute": "class S: pass\ns = S()\ns.n, s.log = 0, []\ndef f(): s.n += 1; s.log.append(0)",
    "attribute of a callee": "def g(): pass\ng.n = 0\ndef f(): g.n += 1",
    "class attribute": "class C: n = 0\ndef f(): C.n += 1",
    "counter": "seen = collections.Counter()\ndef f(): seen['f'] += 1",
    "queue": "done = queue.Queue()\ndef f(): done.put(0)",
    "other module": "from helper import part\npart.log = []\ndef f(): part.log.append(0)",
    "logger": "log = logging.getLogger('app')\ndef f(): log.debug('compiling')",
    "lock": "lock, done = threading.Lock(), threading.Event()\ndef f(): lock.acquire(); done.set()",
    "stream": "from sys import __stderr__ as out\ndef f(): print(end='', file=out)",
    "memoized callee": "@functools.cache\ndef g(): return object()\ndef f(): g()",
    "memos in a chain": "h = functools.lru_cache(lambda: (x for x in 'a'))\n"
    "g = functools.cache(lambda: h())\ndef f(): g()",
    "flags": "class E(enum.Flag): A = 1; B = 2\ndef f(): return E.A | E.B",
}


@pytest.mark.parametrize("source", BOOKKEEPING.values(), ids=BOOKKEEPING)
def test_calling_a_function_that_keeps_books_does_not_change_it(load, source):
    app = load(IMPORTS + source)
    before = fingerprint(app.f)
    compile_with(app.f)
    assert fingerprint(app.f) == before
