"""Fingerprints of Python code, and of all that it reaches."""

from hotstart._fingerprint.libraries import STANDARD, is_standard, library_named, library_of
from hotstart._fingerprint.scopes import cells_of, nested, package_of
from hotstart._fingerprint.walk import MOST_PARTS, Walk, settle
from hotstart._fingerprint.wrappers import attributes_set_on, by_likely_author
from hotstart._subjects import in_file, subject_of

__all__ = [
    "MOST_PARTS",
    "STANDARD",
    "Walk",
    "attributes_set_on",
    "by_likely_author",
    "cells_of",
    "in_file",
    "is_standard",
    "library_named",
    "library_of",
    "nested",
    "package_of",
    "settle",
    "subject_of",
]
