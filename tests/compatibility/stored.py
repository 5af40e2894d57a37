"""What the files in format1/ hold. Hotstart 0.1.0 wrote them, and they must never be rewritten."""

import hotstart

HEADER = "#define TILE 64\n"
ENTRIES = {
    hotstart.Key("empty"): {},
    hotstart.Key("matmul", flags=["-O3", "-g"], tile={"m": 64, "k": 0.5}, source="x" * 2000): {
        "kernel.so": bytes(range(256)) * 8,
        "odd name/../é": b"",
    },
    hotstart.Key("with a header"): {"out": b"64"},
}
SIGNER = "ed25519:3fcc770b84ce159bc4560fb52386e98a2182db99bc5a21275ddd59035b682b50"
