"""What a network sees where there is no data: in holes, and beyond the scene's edge."""

import numpy as np

from sarlight.radiometry.units import Floats

_SHIFTS_PX = (16, 16, 32)
REACH_PX = sum(_SHIFTS_PX)
"""A filled pixel depends on nothing further away than this along either axis."""


def fill_gaps(inputs: Floats) -> None:
    """Fill the NaN in (bands, H, W) with shifted copies of the ground beside them, in place.

    A constant would look like a lake or a field, and tint its surroundings. Copies keep the
    level and the speckle. What lies beyond their reach becomes zero, the typical level.
    """
    for band in inputs:
        missing = np.isnan(band)
        for shift in _SHIFTS_PX:
            near, far, whole = slice(None, -shift), slice(shift, None), slice(None)
            for to, source in (
                ((whole, far), (whole, near)),
                ((whole, near), (whole, far)),
                ((far, whole), (near, whole)),
                ((near, whole), (far, whole)),
            ):
                if (fillable := missing[to] > missing[source]).any():
                    band[to][fillable] = band[source][fillable]
                    missing[to] ^= fillable
        band[missing] = 0
