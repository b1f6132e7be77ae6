"""Hashes of cells. Model files store them, so these formulas never change."""

from collections.abc import Callable

import numpy as np
import polars as pl

from paclearn.arrays import Floats, Ints

_PADDING = ["\0" * (8 - length) for length in range(8)]
_CACHED = 2**13


def _mixed(words: Ints) -> Ints:
    """SplitMix64's one-to-one scrambling of 64-bit words."""
    words = words + np.uint64(0x9E3779B97F4A7C15)
    words ^= words >> 30
    words *= np.uint64(0xBF58476D1CE4E5B9)
    words ^= words >> 27
    words *= np.uint64(0x94D049BB133111EB)
    words ^= words >> 31
    return words


def hash_numbers(numbers: Floats) -> Ints:
    """Hash each number; -0.0 is 0.0, and all blanks are alike."""
    words = (numbers + 0.0).view(np.uint64)
    for start in range(0, len(words), _CACHED):
        part = words[start : start + _CACHED]
        part[np.isnan(part.view(np.float64))] = 0x7FF8000000000000
        part[:] = _mixed(part)
    return words


def hash_texts(texts: pl.Series) -> Ints:
    """Hash each text, eight bytes at a time. There must be no nulls."""
    hashes = np.empty(len(texts), dtype=np.uint64)
    for start in range(0, len(texts), _CACHED):
        part = texts.slice(start, _CACHED)
        lengths = part.str.len_bytes().to_numpy().astype(np.int64)
        padded = part + pl.Series(_PADDING).gather(lengths % 8)
        words = np.frombuffer(padded.str.join("").cast(pl.Binary).item(), dtype="<u8")
        counts = lengths // 8 + 1
        starts = np.cumsum(counts) - counts
        places = np.arange(len(words)) - np.repeat(starts, counts)
        salts = _mixed(np.arange(counts.max(), dtype=np.uint64))
        hashes[start : start + _CACHED] = np.add.reduceat(_mixed(words ^ salts[places]), starts)
    return hashes


def beyond_ascii(texts: pl.Series, change: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Make a slow change that leaves ASCII as it is, to the other texts alone."""
    rows = np.flatnonzero(texts.str.len_bytes().to_numpy() > texts.str.len_chars().to_numpy())
    return texts.clone().scatter(rows, change(texts.gather(rows))) if len(rows) else texts


def hash_categories(texts: pl.Series) -> Ints:
    """Hash so that cells with the same `category_key` agree."""
    texts = beyond_ascii(texts, lambda one: one.str.normalize("NFC").str.replace_all("\xa0", " "))
    truths = texts.str.contains("^(?i-u:true|false)$")
    if truths.any():
        texts = texts.str.to_lowercase().zip_with(truths.fill_null(False), texts)
    # Numbers hash as numbers, since another file's column may hold nothing else.
    numbers = texts.cast(pl.Float64, strict=False).to_numpy()
    numeric = np.abs(numbers) < 2**53
    if texts.has_nulls():
        numeric, texts = numeric | texts.is_null().to_numpy(), texts.fill_null("")
    return np.where(numeric, hash_numbers(numbers), hash_texts(texts))
