"""What adapters are made of, beside their `Hooks`. See docs/reference/adapters.md.

Each module is imported by itself, so that an adapter loads only what it uses.
"""
