"""The natural-colour look in which reflectance is shown."""

import numpy as np
from numpy.typing import NDArray

from sarlight.radiometry.units import Floats

WHITE_REFLECTANCE = 0.28
GAMMA = 1.8


def render_reflectance(reflectance: Floats) -> NDArray[np.uint8]:
    """Reflectance from 0 to 1 as 8-bit values, by one fixed curve for all bands and scenes."""
    linear = np.clip(np.nan_to_num(reflectance) / WHITE_REFLECTANCE, 0, 1)
    return np.asarray(np.rint(255 * linear ** (1 / GAMMA)), np.uint8)
