"""Compiles that the ranks of a multi-process job must make together, or not at all."""

import contextlib

from hotstart.adapters import Hooks
from hotstart.adapters._jax.request import Request

# Elsewhere, as on a GPU, a program's ranks split its autotuning and wait for each other's part.
_PLATFORMS_THAT_COMPILE_ALONE = ("cpu", "tpu")

_LOAD, _COMPILE = "load", "compile"


class Ranks:
    """This process's part in its job, which it reaches through JAX's coordination service."""

    def __init__(self, hooks: Hooks) -> None:
        self._distributed = hooks.module("jax._src.distributed")
        self._share_binary = hooks.expect(
            hooks.module("jax._src.config"), "share_binary_between_hosts"
        )
        hooks.expect(hooks.expect(self._distributed, "global_state"), "client")

    def compile_together(self, request: Request) -> bool:
        """Whether this compile may wait for other ranks, so that none may wait for its lease."""
        return (
            self._distributed.global_state.client is not None
            and len({device.process_index for device in request.executable_devices}) > 1
            and (
                request.backend.platform not in _PLATFORMS_THAT_COMPILE_ALONE
                or bool(self._share_binary.value)
            )
        )

    def agree(self, name: str, found: bytes | None) -> bytes | None:
        """Returns an executable to every rank that asks for `name`, or None to every one.

        Ranks on different hosts may find different things, and one that compiled alone would wait
        for ever. So the first to ask decides, and lends its executable to those that lack it.
        Nobody waits for anybody.
        """
        client = self._distributed.global_state.client
        decision_key, executable_key = f"hotstart/{name}/decision", f"hotstart/{name}/executable"
        try:
            decision = client.key_value_try_get(decision_key)
        except RuntimeError:
            # A key can be set only once, so the loser of a race gets an error and changes nothing.
            if found is not None:
                with contextlib.suppress(RuntimeError):
                    client.key_value_set_bytes(executable_key, found)
            with contextlib.suppress(RuntimeError):
                client.key_value_set(decision_key, _COMPILE if found is None else _LOAD)
            decision = client.key_value_try_get(decision_key)
        if decision == _COMPILE:
            return None
        return found if found is not None else bytes(client.key_value_try_get_bytes(executable_key))
