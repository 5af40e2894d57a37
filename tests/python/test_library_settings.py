"""What an installed library holds in memory is a condition of the compiles that read it."""

import pytest
from observed_project import IMPORT, library
from observed_project import project as project

# The library, what the program does before the compile, and the compile.
SETTINGS = {
    "a variable that it read at its import": (
        "import os\nTILE = os.environ['TILE']\ndef tile(): return TILE",
        "",
        "lib.tile()",
    ),
    "a constant that the program names": ("import os\nTILE = os.environ['TILE']", "", "lib.TILE"),
    "a constant that the program assigns": (
        "TILE = 8\ndef tile(): return TILE",
        "lib.TILE = $value",
        "lib.tile()",
    ),
    "a constant of a module in the program's table": (
        "",
        "lib.TILE = $value; backends = {'cpu': lib}",
        "backends['cpu'].TILE",
    ),
    "a function of a module that is a helper's default": (
        "",
        "lib.choose = [min, max][$value == 32]\ndef tile(m=lib): return m.choose(16, 32)",
        "tile()",
    ),
    "a constant of a module that the program hands back to it": (
        "def tile(m): return m.TILE",
        "import other; other.TILE = $value; backends = [other]",
        "lib.tile(backends[0])",
    ),
    "a standard constant of a module in the program's table": (
        "",
        "import math; math.tau = $value; backends = [math]",
        "backends[0].tau",
    ),
    "an attribute of a function in the program's table": (
        "def kernel(): pass",
        "lib.kernel.tile = $value; kernels = [lib.kernel]",
        "kernels[0].tile",
    ),
    "a constant of a module that it has by name, and then in a table": (
        "import other\ntable = [other]\ndef read(m): return m.TILE\n"
        "def chosen(): return table[0]\ndef tile(): return other.Unit and read(chosen())",
        "import other; other.TILE = $value",
        "lib.tile()",
    ),
    "a setter": (
        "def choose(n):\n global _tile; _tile = n\ndef tile(): return _tile",
        "lib.choose($value)",
        "lib.tile()",
    ),
    "a table": (
        "options = {'cpu': {'tile': 8}}\ndef tile(): return options['cpu']['tile']",
        "lib.options['cpu']['tile'] = $value",
        "lib.tile()",
    ),
    "an object": (
        "class Config:\n def get(self): return self.tile\nconfig = Config()",
        "lib.config.tile = $value",
        "lib.config.get()",
    ),
    "a table far down in others": (
        "options = {'a': {'b': [{'c': {'d': {'e': {}}}}]}}\n"
        "def own(): return options['a']['b'][0]['c']['d']['e']",
        "lib.own()['tile'] = $value",
        "lib.own()['tile']",
    ),
    "a large table far down in others": (
        "tuned = {'gpu': {'half': {'matmul': {'rows': {n: [n, True] for n in range(2000)}}}}}\n"
        "def own(): return tuned['gpu']['half']['matmul']['rows'][7]",
        "lib.own()[0] = $value",
        "lib.own()[0]",
    ),
    "an object far down in others": (
        "class Config:\n def __init__(self, n): self.inner = n and Config(n - 1)\n"
        "config = Config(6)",
        "lib.config.inner.inner.inner.inner.inner.tile = $value",
        "lib.config.inner.inner.inner.inner.inner.tile",
    ),
    "an object far down in a cycle": (
        "class Node:\n def __init__(self, n, up=None):\n"
        "  self.up, self.down = up, n and Node(n - 1, self)\n"
        "top = Node(6)",
        "lib.top.down.down.down.down.down.tile = $value",
        "lib.top.down.down.down.down.down.tile",
    ),
    "one of a crowd of objects far down": (
        "class Unit: pass\nall = {'a': {'b': {'c': {'d': [Unit() for _ in range(3000)]}}}}",
        "lib.all['a']['b']['c']['d'][2999].tile = $value",
        "lib.all['a']['b']['c']['d'][2999].tile",
    ),
    "the end of a chain that is longer than Python's stack": (
        "chain = last = []\nfor _ in range(5000): chain = [chain]\ndel last\n"
        "def end(link):\n while link and type(link[0]) is list: link = link[0]\n return link",
        "lib.end(lib.chain).append($value)",
        "lib.end(lib.chain)[0]",
    ),
    "far down in another package's object": (
        "import other\nunit = other.Unit()\n"
        "unit.a = {'b': {'c': {'d': {'e': {}}}}}\ndef own(): return unit.a['b']['c']['d']['e']",
        "lib.own()['tile'] = $value",
        "lib.own()['tile']",
    ),
    "a closure far down": (
        "def make(n): return lambda: n\nsteps = [[[[[None]]]]]\n"
        "def tile(): return steps[0][0][0][0][0]()",
        "lib.steps[0][0][0][0][0] = lib.make($value)",
        "lib.tile()",
    ),
    "the object of a method": (
        "class Tiler:\n def get(self): return self.size\ntile = Tiler().get",
        "lib.tile.__self__.size = $value",
        "lib.tile()",
    ),
    "an attribute of a function": (
        "def tile(): return tile.size",
        "lib.tile.size = $value",
        "lib.tile()",
    ),
    "an attribute of a wrapper": (
        "import functools\nclass Tuned:\n def __call__(self): return self.size\n"
        "tile = functools.update_wrapper(Tuned(), len)",
        "lib.tile.size = $value",
        "lib.tile()",
    ),
    "an attribute of a table": (
        "class Table(dict): pass\ntable = Table()",
        "lib.table.tile = $value",
        "lib.table.tile",
    ),
    "a slot beside other attributes": (
        "class Base: __slots__ = ['tile']\nclass Config(Base): pass\nconfig = Config()",
        "lib.config.tile = $value",
        "lib.config.tile",
    ),
    "a class": (
        "class Base: size = 8\nclass Tiler(Base):\n def tile(self): return self.size",
        "lib.Base.size = $value",
        "lib.Tiler().tile()",
    ),
    "the order of a shape in an object's table": (
        "class Config: pass\nconfig = Config(); config.options = {}",
        "lib.config.options['shape'] = ($value, 48 - $value)",
        "lib.config.options['shape'][0]",
    ),
    "a class, through an object": (
        "class Config: tile = 8\nconfig = Config()",
        "lib.Config.tile = $value",
        "lib.config.tile",
    ),
    "a class that is a default": (
        "class A:\n def get(self): return self.sizes[0]\nclass B(A): pass\n"
        "def tile(kind=B): return kind().get()",
        "lib.B.sizes = [$value]",
        "lib.tile()",
    ),
    "a slot": (
        "class Config: __slots__ = ['tile']\nconfig = Config()",
        "lib.config.tile = $value",
        "lib.config.tile",
    ),
    "an object that is called": (
        "class Tiler:\n def __call__(self): return self.size\ntile = Tiler()",
        "lib.tile.size = $value",
        "lib.tile()",
    ),
    "the order of its passes": (
        "passes = [lambda: 16,\n lambda: 32]\ndef tile(): return passes[0]()",
        "if $value == 32: lib.passes.reverse()",
        "lib.tile()",
    ),
    "the order of an OrderedDict": (
        "import collections\nsizes = collections.OrderedDict(a=16, b=32)\n"
        "def tile(): return next(iter(sizes.values()))",
        "if $value == 32: lib.sizes.move_to_end('a')",
        "lib.tile()",
    ),
    "the order of a dict": (
        "sizes = {'a': 16, 'b': 32}\ndef tile(): return next(iter(sizes.values()))",
        "if $value == 32: lib.sizes['a'] = lib.sizes.pop('a')",
        "lib.tile()",
    ),
    "the order of objects far down": (
        "class Pass:\n def __init__(self, n): self.n = n\nplan = [[[[Pass(16), Pass(32)]]]]",
        "if $value == 32: lib.plan[0][0][0].reverse()",
        "lib.plan[0][0][0][0].n",
    ),
    "a computed name": (
        "def option(name): return globals()[name.upper()]",
        "lib.TILE = $value",
        "lib.option('tile')",
    ),
    "a default of a function that is imported by name": (
        "def tile(size=8): return size",
        "from lib import tile; tile.__defaults__ = ($value,)",
        "tile()",
    ),
    "what a hook of the program's reads": (
        "def tile(): return hook()",
        "SIZE = os.environ['TILE']; lib.hook = lambda: SIZE",
        "lib.tile()",
    ),
    "a context variable": (
        "import contextvars\nsize = contextvars.ContextVar('size')\ndef tile(): return size.get()",
        "lib.size.set($value)",
        "lib.tile()",
    ),
    "a thread's variable": (
        "import threading\nown = threading.local()\ndef tile(): return own.size",
        "lib.own.size = $value",
        "lib.tile()",
    ),
    "a context variable's default": (
        "import contextvars, os\nsize = contextvars.ContextVar('s', default=os.environ['TILE'])",
        "",
        "lib.size.get()",
    ),
    "a name that is not always there": (
        "def tile():\n try: return TILE\n except NameError: return 16",
        "if $value == 32: lib.TILE = 32",
        "lib.tile()",
    ),
    "a private name": ("def tile(): return __tile", "lib.__tile = $value", "lib.tile()"),
    "a name that seems to be left to chance": (
        "import random\nseed = random.randrange(9)",
        "lib.seed = $value",
        "lib.seed",
    ),
    "a result that it has kept": (
        "import functools, os\n@functools.cache\ndef tile(): return os.environ['TILE']",
        "lib.tile()",
        "lib.tile()",
    ),
    "a module that it passes on": (
        "import other\ndef emit(options): return options.TILE\ndef tile(): return emit(other)",
        "lib.other.TILE = $value",
        "lib.tile()",
    ),
    "a module in a table": (
        "import other\nbackends = {'cpu': other}\ndef tile(): return backends['cpu'].TILE",
        "lib.other.TILE = $value",
        "lib.tile()",
    ),
    "a generated function": (
        "def make(n): exec(f'def f(): return {n}', made := {}); return made['f']",
        "lib.tile = lib.make($value)",
        "lib.tile()",
    ),
    "a sentinel": (
        "N16, N32 = object(), object()\ndef tile(): return 16 if mode is N16 else 32",
        "lib.mode = lib.N$value",
        "lib.tile()",
    ),
    "a sentinel in an object": (
        "class Mode: pass\nN16, N32, config = Mode(), Mode(), Mode()\n"
        "def tile(): return 16 if config.mode is N16 else 32",
        "lib.config.mode = lib.N$value",
        "lib.tile()",
    ),
    "another module's sentinel": (
        "import other\nother.N16, other.N32 = object(), object()\n"
        "def tile(): return 16 if modes[0] is other.N16 else 32",
        "lib.modes = [lib.other.N$value]",
        "lib.tile()",
    ),
    "whether two tables are one": (
        "defaults = {}\ndef tile(): return 16 if options is defaults else 32",
        "lib.options = lib.defaults if $value == 16 else {}",
        "lib.tile()",
    ),
    "which of two equal objects has a sentinel": (
        "class Unit: pass\nA, B, first, second = (Unit() for _ in 'abcd')\n"
        "def tile(): return 16 if first.mode is A and second.mode is B else 32",
        "lib.first.mode, lib.second.mode = [lib.A, lib.B][:: 1 if $value == 16 else -1]",
        "lib.tile()",
    ),
    "the level of the logger that a method is bound to": (
        "import logging\nlevel = logging.getLogger('lib').getEffectiveLevel",
        "lib.logging.root.setLevel($value)",
        "lib.level()",
    ),
    "a checksum that is also its hash": (
        "class Config:\n def __hash__(self): return self.hash\nconfig = Config()",
        "lib.config.hash = $value",
        "lib.config.hash",
    ),
    "what is registered with a standard abstract class": (
        "import numbers\nclass Half: pass\ndef tile(): return 16 << issubclass(Half, numbers.Real)",
        "if $value == 32: lib.numbers.Real.register(lib.Half)",
        "lib.tile()",
    ),
    "a partial in a standard module that a function imports": (
        "def tile():\n import math\n return math.floor(16.5)",
        "import functools, math\nif $value == 32: math.floor = functools.partial(max, 32)",
        "lib.tile()",
    ),
    "a stub for a module that is absent": (
        "def tile():\n try: import gpu\n except ImportError: return 16\n return 32",
        "if $value == 32: sys.modules['gpu'] = object()",
        "lib.tile()",
    ),
    "a stub that is no longer there": (
        "def tile():\n try: import gpu\n except ImportError: return 32\n return 16",
        "if $value == 16: sys.modules['gpu'] = object()",
        "lib.tile()",
    ),
    "whether a module has been imported": (
        "import sys\ndef tile(): return 16 << ('other' in sys.modules)",
        "if $value == 32: import other",
        "lib.tile()",
    ),
    "an object that it has kept": (
        "import functools\nclass Config: pass\n@functools.cache\ndef config(): return Config()",
        "lib.config().tile = $value",
        "lib.config().tile",
    ),
    "an empty value in a defaultdict": (
        "import collections\nknown = collections.defaultdict(list)",
        "lib.known[$value]",
        "next(iter(lib.known))",
    ),
    "a number that looks like an address": (
        "def tile(): return MASK & 255",
        "lib.MASK = 0x123456789A00 + $value",
        "lib.tile()",
    ),
    "a text that looks like an address": (
        "def tile(): return int(TEXT[-3:-1])",
        "lib.TEXT = '<tile at 0x123456789a$value>'",
        "lib.tile()",
    ),
    "a number that is named like a hash": (
        "class Config: pass\nconfig = Config()",
        "lib.config._hash = $value",
        "lib.config._hash",
    ),
    "a logger's own level": (
        "import logging\nlog = logging.getLogger('lib')",
        "lib.log.setLevel($value)",
        "lib.log.level",
    ),
    "the level of a logger's parent": (
        "import logging\ndef tile(): return logging.getLogger('lib').getEffectiveLevel()",
        "lib.logging.root.setLevel($value)",
        "lib.tile()",
    ),
    "decimal's precision": (
        "import decimal\ndef tile(): return len(str(decimal.Decimal(1) / 3)) - 2",
        "lib.decimal.getcontext().prec = $value",
        "lib.tile()",
    ),
    "what is registered with an abstract class": (
        "import abc\nclass Wide(abc.ABC): pass\ndef tile(): return 16 << isinstance(1, Wide)",
        "if $value == 32: lib.Wide.register(int)",
        "lib.tile()",
    ),
    "a class in the program's table": (
        "class Tiler: pass",
        "KINDS = [lib.Tiler]; lib.Tiler.size = $value",
        "KINDS[0].size",
    ),
    "the subclasses of a class that the program passes on": (
        "class Base: pass",
        "class Own(lib.Base): tile = int(os.environ['TILE'])\n"
        "def first(kind): return kind.__subclasses__()[0]",
        "first(lib.Base).tile",
    ),
    "a weak reference": (
        "import weakref\nclass Config: pass\nall = weakref.WeakValueDictionary()",
        "lib.all['a'] = config = lib.Config(); config.tile = $value",
        "lib.all['a'].tile",
    ),
    "the table of a builtin method": (
        "_table = {}\nget = _table.get",
        "lib._table['tile'] = $value",
        "lib.get('tile')",
    ),
    "a metaclass": (
        "class Meta(type): pass\nclass Config(metaclass=Meta): pass",
        "lib.Meta.tile = $value",
        "lib.Config.tile",
    ),
    "a structure of ctypes": (
        "import ctypes\nclass S(ctypes.Structure): _fields_ = [('tile', ctypes.c_int)]\ns = S()",
        "lib.s.tile = $value",
        "lib.s.tile",
    ),
    "one of its functions in place of another": (
        "def f16(): return 16\ndef f32(): return 32\ndef tile(): return chosen()",
        "lib.chosen = lib.f$value",
        "lib.tile()",
    ),
}


@pytest.mark.parametrize(("code", "before", "expression"), SETTINGS.values(), ids=SETTINGS)
def test_each_value_has_a_variant(project, code, before, expression):
    def run(value):
        project.program(expression, IMPORT + before.replace("$value", value))
        return project.run(TILE=value)

    record = {"site-packages/other-1.dist-info/RECORD": "other.py,sha256=fixed,1\n"}
    project.write(library(code, other="class Unit: pass") | record)
    assert [run("16"), run("32")] == ["16 1", "32 1"]
    project.move()
    assert [run("16"), run("32")] == ["16 0", "32 0"]
