"""`paclearn.tables.hashing.hash_texts` in one pass, for a stream, which hashes every row."""

import numpy as np
from numba import uint64

from paclearn.arrays import Bools, Ints
from paclearn.compiling import kernel

_ADDEND = np.uint64(0x9E3779B97F4A7C15)
_FIRST_FACTOR = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_FACTOR = np.uint64(0x94D049BB133111EB)


@kernel
def _mixed(word: np.uint64) -> np.uint64:
    word += _ADDEND
    word = (word ^ word >> np.uint64(30)) * _FIRST_FACTOR
    word = (word ^ word >> np.uint64(27)) * _SECOND_FACTOR
    return word ^ word >> np.uint64(31)


@kernel
def hash_prose(data: Ints, lengths: Ints, hashes: Ints, doubtful: Bools) -> None:
    """Hash UTF-8 texts without their outer white space.

    A text is ``doubtful`` if a table may spell it otherwise: if it could be a number, a truth value
    or a guarded formula, or may have combining accents or a no-break space.
    """
    end = 0
    for row in range(len(lengths)):
        start, end = end, end + lengths[row]
        stop = end
        while start < stop and data[start] <= 32:
            start += 1
        while start < stop and data[stop - 1] <= 32:
            stop -= 1
        letters = accents = False
        for place in range(uint64(start), uint64(stop)):
            letters |= (data[place] > 57) & (data[place] | 32 != 101)
            accents |= (data[place] == 0xCC) | (data[place] == 0xC2)
        doubtful[row] = stop - start <= 5 or data[start] == 39 or accents or not letters
        total, whole = uint64(0), (stop - start) // 8
        for index in range(whole):
            word, first = uint64(0), uint64(start + 8 * index)
            for byte in range(8):
                word |= uint64(data[first + uint64(byte)]) << uint64(8 * byte)
            total += _mixed(word ^ _mixed(uint64(index)))
        word = uint64(0)
        for place in range(stop - 1, start + 8 * whole - 1, -1):
            word = word << uint64(8) | data[uint64(place)]
        hashes[row] = total + _mixed(word ^ _mixed(uint64(whole)))
