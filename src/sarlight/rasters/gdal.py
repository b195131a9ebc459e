"""The settings under which GDAL runs. The user's own take precedence."""

import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import rasterio
from rasterio.errors import NotGeoreferencedWarning

STRICT = {"GDAL_ERROR_ON_LIBJPEG_WARNING": True, "GDAL_PNG_WHOLE_IMAGE_OPTIM": False}
"""By default GDAL returns a truncated JPEG padded with grey, and a truncated PNG with noise."""
REMOTE = {
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",  # or it lists the bucket and asks for a dozen sidecars
    "GDAL_HTTP_CONNECTTIMEOUT": 30,
    "GDAL_HTTP_LOW_SPEED_TIME": 60,
    "GDAL_HTTP_LOW_SPEED_LIMIT": 1,
    "GDAL_HTTP_MAX_RETRY": 4,
    "GDAL_HTTP_RETRY_DELAY": 0.5,
}

_WARNINGS_LOCK = threading.RLock()  # catch_warnings changes global state


def unless_set(options: dict[str, Any]) -> dict[str, Any]:
    """Those of `options` that neither the environment nor an enclosing `rasterio.Env` sets."""
    theirs = rasterio.env.getenv() if rasterio.env.hasenv() else {}
    return {key: value for key, value in options.items() if key not in os.environ and key not in theirs}


@contextmanager
def georeferencing_optional() -> Iterator[None]:
    with _WARNINGS_LOCK, warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
        yield
