"""The keys of FX and AOTAutograd graphs: Inductor's own, with what it forgot, under named fields.

The fields are added to the details that Inductor hashes. Its key then covers the CPU and compiler
in its own caches too, and the fields come back in the debug lines that an AOTAutograd entry keeps
for each of its graphs.
"""

import json
import threading
import uuid
from collections.abc import Sequence
from typing import Any

import hotstart
from hotstart.adapters import Hooks, Original
from hotstart.adapters._torch.graph_fields import UNDESCRIBED, GraphFields, digest
from hotstart.adapters._torch.inductor import AUTOGRAD_CACHE, CODECACHE, COMPILE_FX
from hotstart.adapters._torch.subjects import named
from hotstart.adapters.kit.scoped import set_attribute

_LINE_LABEL = "] hotstart: "


class _Latest(threading.local):
    fields: dict[str, Any] | None = None
    compilers: tuple[object, ...] = ()


class GraphKeys:
    def __init__(self, hooks: Hooks, fields: GraphFields) -> None:
        self._fields = fields
        self._latest = _Latest()
        self._keys: dict[str, hotstart.Key] = {}
        self._unrepeatable: set[str] = set()
        wrap = hooks.wrap_later
        parameters = ("self", "gm", "example_inputs")
        wrap(CODECACHE, "FxGraphHashDetails.__init__", self._describe, parameters)
        wrap(CODECACHE, "FxGraphCache.load_with_key", self._load_with_key, ("key", "debug_lines"))
        wrap(AUTOGRAD_CACHE, "autograd_cache_key", self._autograd_key)
        parameters = ("model_", "example_inputs_", "inner_compile")
        wrap(COMPILE_FX, "compile_fx", self._compile_fx, parameters)
        wrap("torch._dynamo.package", "CompilePackage.source_id_from_fn", self._package_id, ("fn",))

    def is_unrepeatable(self, inductor_key: str) -> bool:
        """Whether it was made with a random number, in place of what could not be described."""
        return inductor_key in self._unrepeatable

    def unrepeatable_key(self, inductor_key: str) -> str:
        """One of the same kind that no lookup will ask for."""
        key = inductor_key[0] + uuid.uuid4().hex
        self._unrepeatable.add(key)
        return key

    def latest_has_foreign_code(self) -> bool:
        """Whether code that is not torch's shapes the graph whose key this thread made last."""
        return self.latest_has_patched_triton() or bool((self._latest.fields or {}).get("python"))

    def latest_has_patched_triton(self) -> bool:
        return any("." in name for name in (self._latest.fields or {}).get("triton_variables", ()))

    def latest_obstacle(self) -> str:
        """What could not be described in the graph whose key this thread made last."""
        return str((self._latest.fields or {}).get(UNDESCRIBED, [""])[0])

    def latest_fields(self, autograd_key: str) -> dict[str, Any] | None:
        """Those of the key that this thread has just made, if another process can ask for it."""
        return None if self.is_unrepeatable(autograd_key) else self._latest.fields

    def adopt(self, autograd_key: str, fields: dict[str, Any]) -> None:
        """Lets `find` give a key that another process made."""
        self._register("torch.autograd", autograd_key, fields)

    def find(self, inductor_key: str) -> hotstart.Key | None:
        """None for a key that was made without Hotstart, or that came with no description."""
        return self._keys.get(inductor_key)

    def _compile_fx(self, original: Original, *args: Any, **kwargs: Any) -> Any:
        """A hit of AOTAutograd's spares the function that the caller gives to compile with."""
        compilers = (*self._latest.compilers, *args[2:3], kwargs.get("inner_compile"))
        with set_attribute(self._latest, "compilers", compilers):
            return original(*args, **kwargs)

    def _package_id(self, original: Original, fn: object) -> str:
        """`caching_precompile` names a package after its function alone, yet it holds C++."""
        target = (self._fields.isa(), hotstart.host())
        return hotstart.Key("torch.package", function=original(fn), target=target).hex()

    def _register(self, name: str, inductor_key: str, fields: dict[str, Any]) -> None:
        if UNDESCRIBED in fields:
            self._unrepeatable.add(inductor_key)
            return
        # The fields travel as JSON, so with only a digest of the host.
        if fields.get("host") == digest(hotstart.host()):
            fields = fields | {"host": hotstart.host()}
        key = hotstart.Key(name, inductor=inductor_key, **fields)
        self._keys[inductor_key] = named(key, ", backward" if "donated" in fields else "")

    def _load_with_key(
        self, original: Original, key: str, debug_lines: list[str], *args: Any, **kwargs: Any
    ) -> Any:
        for line in reversed(debug_lines):
            start, found, fields = line.partition(_LINE_LABEL)
            if found and " " not in start:
                self._register("torch.graph", key, json.loads(fields))
                break
        return original(key, debug_lines, *args, **kwargs)

    def _autograd_key(self, original: Original, *args: Any, **kwargs: Any) -> Any:
        self._latest.fields = None
        key, debug_lines = original(*args, **kwargs)
        if fields := self._latest.fields:
            self._register("torch.autograd", key, fields)
        return key, debug_lines

    def _describe(
        self,
        original: Original,
        details: Any,
        gm: Any,
        example_inputs: Sequence[object],
        *args: Any,
        **kwargs: Any,
    ) -> None:
        original(details, gm, example_inputs, *args, **kwargs)
        # The compiler's path says less than its identity, and differs between machines.
        config = details.inductor_config
        details.inductor_config = {name: config[name] for name in config if name != "cpp.cxx"}
        tracing = None
        if hasattr(details, "aot_config"):
            decompositions = details.aot_config.decompositions
            tracing = {"decomposition": decompositions, "inner_compile": self._latest.compilers}
        fields = self._fields.describe(details, gm, example_inputs, tracing)
        details.hotstart = json.dumps(fields)
        self._latest.fields = fields
