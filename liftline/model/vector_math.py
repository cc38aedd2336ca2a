"""A logarithm and an exponential that Numba can vectorise, good to about 1e-15.

NumPy's call the C library one number at a time, which made a Hill exponent most of a fit's cost.
"""

from math import factorial, log

import numpy as np
from numba import njit

# Sums may be reordered, which lets them vectorise. Infinities and NaNs keep their meaning.
OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "arcp", "nsz"}}
LOG_2 = log(2)
ROOT_HALF_BITS = int(np.sqrt(0.5).view(np.int64))
MANTISSA_BITS, EXPONENT_BIAS, LARGEST_LOG = 52, 1023, 700.0
ATANH_SERIES = tuple(2 / (2 * k + 1) for k in reversed(range(10)))
EXP_SERIES = tuple(1 / factorial(k) for k in reversed(range(13)))


@njit(forceinline=True, **OPTIONS)
def vector_log(value: float) -> float:
    """Of a positive number; at 0 it is finite."""
    bits = np.float64(value).view(np.int64)
    octaves = (bits - ROOT_HALF_BITS) >> MANTISSA_BITS
    near_one = np.int64(bits - (octaves << MANTISSA_BITS)).view(np.float64)
    small, total = (near_one - 1) / (near_one + 1), 0.0
    for index in range(len(ATANH_SERIES)):
        total = total * (small * small) + ATANH_SERIES[index]
    return small * total + LOG_2 * np.int32(octaves)


@njit(forceinline=True, **OPTIONS)
def vector_exp(value: float) -> float:
    """Held within the range of a double."""
    value = min(max(value, -LARGEST_LOG), LARGEST_LOG)
    octaves = np.rint(value / LOG_2)
    small, total = value - octaves * LOG_2, 0.0
    for index in range(len(EXP_SERIES)):
        total = total * small + EXP_SERIES[index]
    return total * np.int64((np.int32(octaves) + EXPONENT_BIAS) << MANTISSA_BITS).view(np.float64)
