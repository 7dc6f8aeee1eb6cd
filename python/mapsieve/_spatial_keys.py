"""Morton keys that keep near rows together, and the counts by cell of an index."""

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

# As in the program: the grid is the finest that has no more occupied cells than this.
_MAX_CELLS = 1 << 18
# Projected coordinates stay within so many metres or feet of their origin.
_PROJECTED_RANGE = 2.0**26
# The types of WKB that hold coordinates themselves, with the bytes of counts before the first.
_COUNT_BYTES = {1: 0, 2: 4, 3: 8, 8: 4, 17: 8}
_MAX_NESTING = 4


def morton_keys(x: Any, y: Any) -> Any:
    """Any values will do: the keys only decide which rows are stored together."""
    x, y = np.nan_to_num(x), np.nan_to_num(y)
    half = np.where((abs(x) <= 360) & (abs(y) <= 360), 360.0, _PROJECTED_RANGE)

    def spread(values: Any) -> Any:
        bits = ((np.clip(values, -half, half) / half + 1) * (2**30 - 1)).astype("i8")
        for step in (16, 8, 4, 2, 1):
            bits = (bits | bits << step) & (2**64 - 1) // (2**step + 1)
        return bits

    return spread(x) | spread(y) << 1


def first_vertices(wkb: Any) -> tuple[Any, Any]:
    """A vertex of each value of an Arrow array of WKB. Broken values give arbitrary ones."""
    wkb = wkb.cast(pa.large_binary())
    _, offsets, data = wkb.buffers()
    at = np.frombuffer(offsets, "<i8")[wkb.offset :][: len(wkb)]
    raw = np.append(np.frombuffer(data or b"", "u1"), np.uint8(0))

    def read(start: Any, kind: str) -> Any:
        found = raw.take(start[:, None] + np.arange(np.dtype(kind).itemsize), mode="clip")
        return np.where(is_little[:, None], found, found[:, ::-1]).copy().view(kind)[:, 0]

    is_nested, is_little = np.ones(len(wkb), bool), np.ones(len(wkb), bool)
    for _ in range(_MAX_NESTING):
        is_little = np.where(is_nested, raw.take(at, mode="clip") == 1, is_little)
        code = read(at + 1, "<u4").astype("i8")
        is_kind = [(code & 0xFFFF) % 1000 == kind for kind in _COUNT_BYTES]
        # PostGIS sets a bit if the number of a CRS follows.
        header = 5 + 4 * (code >> 29 & 1) + np.select(is_kind, list(_COUNT_BYTES.values()), 4)
        at = at + header * is_nested
        is_nested &= ~np.any(is_kind, axis=0)
    return read(at, "<f8"), read(at + 8, "<f8")


@dataclass(frozen=True)
class CellCounts:
    """The Morton keys of the occupied cells of a grid, and how many features each has."""

    level: int
    keys: Any
    counts: Any

    @staticmethod
    def parse(compressed: bytes) -> "CellCounts":
        words = np.frombuffer(zlib.decompress(compressed), "<u8")
        steps, counts = np.split(words[1:], 2)
        return CellCounts(int(words[0]), steps.cumsum(), counts)

    def to_bytes(self) -> bytes:
        steps = np.diff(self.keys, prepend=np.uint64(0))
        words = np.concatenate([np.array([self.level], "u8"), steps, self.counts])
        return zlib.compress(words.astype("<u8").tobytes())

    def __add__(self, other: "CellCounts") -> "CellCounts":
        level, both = min(self.level, other.level), (self, other)
        keys = np.concatenate([part.keys >> np.uint64(2 * (part.level - level)) for part in both])
        while len(np.unique(keys)) > _MAX_CELLS:
            level, keys = level - 1, keys >> np.uint64(2)
        keys, places = np.unique(keys, return_inverse=True)
        counts = np.zeros(len(keys), "u8")
        np.add.at(counts, places, np.concatenate([part.counts for part in both]))
        return CellCounts(level, keys, counts)
