"""Which of some equal values are one object. No digest of a single value can say that."""

import hashlib
from collections import Counter

from hotstart._fingerprint.outline import Sight
from hotstart._fingerprint.shapes import has_identity


class Aliases:
    """Numbers equal objects as it meets them, and digests each meeting with any but the first."""

    def __init__(self) -> None:
        self._numbers: dict[int, int] = {}
        self._objects, self._meetings = Counter[str](), Counter[str]()
        self._hash = hashlib.sha256()

    def add(self, sight: Sight) -> None:
        numbers, objects, meetings = self._numbers, self._objects, self._meetings
        digest_of, shape_of = sight.sketcher.digest_of, sight.sketcher.shape_of
        pending = [sight.value]
        while pending:
            value = pending.pop()
            digest = digest_of(value) if has_identity(value) else ""
            if id(value) not in numbers:
                numbers[id(value)] = objects[digest]
                objects[digest] += 1
                _, parts, is_ordered = shape_of(value)
                pending += parts if is_ordered else sorted(parts, key=digest_of)
            if digest:
                meetings[digest] += 1
                if number := numbers[id(value)]:
                    self._hash.update(f"{digest} {meetings[digest]} {number},".encode())

    def digest(self) -> str:
        return self._hash.hexdigest()[:16]
