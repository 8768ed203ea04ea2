"""Uniform random permutations, many thousands at a time."""

import numpy as np
from numpy.typing import NDArray

# Up to this length the quadratic method on bytes is the quicker one.
_BYTE_LENGTH = 80


def draw_permutations(rng: np.random.Generator, length: int, count: int) -> NDArray[np.integer]:
    """(length, count): in each column, an independent and exactly uniform permutation.

    Entry j is drawn from 0..j, and the earlier entries that are not below it move up by one. That
    takes time quadratic in the length, but in whole rows of bytes it is far faster than swapping.
    """
    if length > _BYTE_LENGTH:
        return rng.permuted(np.broadcast_to(np.arange(length), (count, length)), axis=1).T
    result = _draw_lehmer_codes(rng, length, count)
    not_below = np.empty(result.shape, dtype=bool)
    ones = not_below.view(np.uint8)
    for j in range(1, length):
        np.greater_equal(result[:j], result[j], out=not_below[:j])
        result[:j] += ones[:j]
    return result


def _draw_lehmer_codes(rng: np.random.Generator, length: int, count: int) -> NDArray[np.uint8]:
    """(length, count), row j uniform on 0..j, from 16 random bits each."""
    draw_count = (length - 1) * count
    bits = rng.bit_generator.random_raw(draw_count // 4 + 1).view(np.uint16)[:draw_count]
    bits = bits.reshape(length - 1, count)
    bits //= (65536 // np.arange(2, length + 1)).astype(np.uint16)[:, None]
    digits = np.empty((length, count), dtype=np.uint8)
    digits[0], digits[1:] = 0, bits
    # Where j + 1 does not divide 65536, the out-of-range values are rejected and redrawn.
    rejected_indices = np.flatnonzero(digits > np.arange(length, dtype=np.uint8)[:, None])
    digits.ravel()[rejected_indices] = rng.integers(rejected_indices // count + 1)
    return digits
