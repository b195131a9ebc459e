"""The shift between a SAR image and its optical partner."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from sarlight.datasets.pack import Example
from sarlight.radiometry.units import Floats

MAX_SHIFT_PX = 12
_MAX_SIDE_PX = 512
_SMOOTHING_PX = 1.2
_MIN_PEAK = 3.0


def _edges(image: Floats, valid: NDArray[np.bool_]) -> NDArray[np.complex64]:
    """The spectrum of the gradient with its angle doubled, since a bright road is a dark one in SAR."""
    fy, fx = np.ix_(*(np.fft.fftfreq(size).astype(np.float32) for size in image.shape))
    slope = np.exp(-2 * (np.pi * _SMOOTHING_PX) ** 2 * (fx * fx + fy * fy)) * (1j * fx - fy)
    gradient = np.fft.ifft2(np.fft.fft2(np.where(valid, image - image[valid].mean(), 0)) * slope)
    field = gradient * gradient / (np.abs(gradient) + 1e-9) * valid
    field[:4] = field[-4:] = field[:, :4] = field[:, -4:] = 0
    return np.fft.fft2(field - field.mean()).astype(np.complex64)


def measure_shift(example: Example) -> tuple[int, int]:
    """The rows and columns by which to move the picture onto the SAR; zero unless the match is clear."""
    middle = tuple(
        slice(max(0, size - _MAX_SIDE_PX) // 2, (size + _MAX_SIDE_PX) // 2) for size in example.valid.shape
    )
    valid = example.valid[middle]
    if min(valid.shape) < 8 * MAX_SHIFT_PX or valid.mean() < 0.5:
        return 0, 0
    sar, optical = example.db[:, *middle].mean(0), example.picture[middle].mean(2, dtype=np.float32)
    match = np.fft.ifft2(_edges(sar, valid) * _edges(optical, valid).conj()).real
    reach = np.arange(-2 * MAX_SHIFT_PX, 2 * MAX_SHIFT_PX + 1)
    near = match[np.ix_(reach, reach)]
    row, col = (int(reach[i]) for i in np.unravel_index(near.argmax(), near.shape))
    clear = near.max() - near.mean() > _MIN_PEAK * near.std() and near.max() > 6 * match.std()
    return (row, col) if clear and max(abs(row), abs(col)) <= MAX_SHIFT_PX else (0, 0)


def aligned(example: Example) -> Example:
    """The ground that both images show, after moving the picture onto the SAR."""
    shift = measure_shift(example)
    sar, optical = (
        tuple(
            slice(max(sign * by, 0), size + min(sign * by, 0))
            for by, size in zip(shift, example.valid.shape, strict=True)
        )
        for sign in (1, -1)
    )
    valid = example.valid[sar] & example.valid[optical]
    return replace(example, db=example.db[:, *sar], picture=example.picture[optical], valid=valid)
