"""Settings outside Inductor that tracing and lowering read, such as which attention to use."""

import sys

# Reading the first can warn or raise, and `fp32_precision` says the same. The rest are no settings.
_IDLE = frozenset({"allow_tf32", "all_dsls", "available_dsls"})


def backend_settings() -> dict[str, str]:
    torch = sys.modules["torch"]
    found: dict[str, object] = {}
    for backend in ("cudnn", "miopen", "mkldnn", "opt_einsum"):
        module = getattr(torch.backends, backend)
        for name, member in vars(type(module)).items():
            if isinstance(member, torch.backends.ContextProp) and name not in _IDLE:
                found[f"{backend}.{name}"] = getattr(module, name)
    for operation in ("conv", "matmul", "rnn"):
        found[f"mkldnn.{operation}"] = getattr(torch.backends.mkldnn, operation).fp32_precision
    found["cudnn.conv"] = torch.backends.cudnn.conv.fp32_precision
    for name, function in vars(torch.backends.cuda).items():
        if "sdp" in name and name.endswith(("_enabled", "_allowed")):
            found[name] = function()
    found["sdp_order"] = torch._C._get_sdp_priority_order()
    found["einsum"] = torch.backends.opt_einsum.enabled, torch.backends.opt_einsum.strategy
    shapes = sys.modules["torch.fx.experimental._config"]
    found |= {f"fx.{name}": value for name, value in shapes._get_dict(skip_default=True).items()}
    return {name: str(value) for name, value in found.items()}
