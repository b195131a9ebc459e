"""Deciding what a scene's bands are: from options, then metadata, then file names, then values."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sarlight.errors import AmbiguousInputError, InputError
from sarlight.radiometry import inference
from sarlight.radiometry.polarisation import named_in
from sarlight.radiometry.units import Floats, Scaling, Units, units_named_in
from sarlight.rasters.source import BandInfo

_POLARISATION_TAGS = ("POLARIZATION", "POLARISATION", "POLARIMETRIC_INTERP")
_UNIT_TAGS = ("UNITS", "UNIT", "SCALE", "PROCESSING_INFORMATION_OUTPUT_BACKSCATTER_EXPRESSION_CONVENTION")
_PRODUCT_NAMES: dict[str, Units] = {
    r"^OPERA_L2_RTC": "power",
    r"_RT[CP]\d\d_._[gs]p[a-z]{4}_": "power",  # ASF HyP3
    r"_RT[CP]\d\d_._[gs]a[a-z]{4}_": "amplitude",
}


@dataclass(frozen=True)
class Band:
    """One band as it will be read. The `_from` fields say what decided the field before them."""

    index: int
    polarisation: str | None
    polarisation_from: str | None
    units: Units
    units_from: str
    scaling: Scaling


def declared_polarisations(infos: Sequence[BandInfo]) -> tuple[list[str | None], str | None]:
    """Each band's polarisation as metadata or else file names give it, and which of the two did."""

    def only(*texts: str) -> str | None:
        return next((names[0] for text in texts if len(names := named_in(text)) == 1), None)

    tagged = [
        only(info.description, *(info.tags.get(tag, "") for tag in _POLARISATION_TAGS)) for info in infos
    ]
    named = [name or only(info.file_name) for name, info in zip(tagged, infos, strict=True)]
    for names, origin in ((named, "metadata" if named == tagged else "file name"), (tagged, "metadata")):
        given = [name for name in names if name]
        if given and len(set(given)) == len(given):
            return names, origin
    return [None] * len(infos), None


def is_colour(infos: Sequence[BandInfo], cells: Sequence[Floats]) -> bool | None:
    """For an 8-bit picture of three bands, whether it has colour or is grey saved as RGB."""
    if len(infos) != 3 or any(info.dtype != "uint8" for info in infos):
        return None
    if len({band.shape for band in cells}) > 1:
        return True
    return bool(np.percentile(np.ptp(np.stack(cells), axis=0), 99) > 3)


def _declared_units(info: BandInfo) -> Iterator[tuple[Units | None, str]]:
    for text in (*(info.tags.get(tag, "") for tag in _UNIT_TAGS), info.description):
        yield units_named_in(text), "metadata"
    for pattern, units in _PRODUCT_NAMES.items():
        if re.search(pattern, info.file_name) and units_named_in(info.file_name) != "db":
            yield units, "file name"
    yield units_named_in(info.file_name), "file name"


def _evident_units(info: BandInfo, cells: Floats) -> tuple[Units, str] | None:
    """A band's units, unless that takes telling power from amplitude by the values."""
    stored_as_integers = "int" in info.dtype and (info.scale, info.offset) == (1, 0)
    values = cells * np.float32(info.scale) + np.float32(info.offset)
    if inference.is_decibels(values):
        # No label outweighs this: files are converted to dB and keep their names and tags.
        if np.median(values) < -60:
            raise AmbiguousInputError(
                f"its values lie around {np.median(values):.0f}, too low for dB; declare the band's scale "
                "or nodata value (gdal_edit -scale, -a_nodata), or give --units."
            )
        return "db", next((origin for units, origin in _declared_units(info) if units == "db"), "values")
    if stored_as_integers or "complex" in info.dtype:
        return "dn", "data type"
    # A label counts only if calibrated backscatter can have these values in those units.
    median = float(np.median(values))
    return next(
        (
            (units, origin)
            for units, origin in _declared_units(info)
            if units and (median < 0 if units == "db" else median < 3)
        ),
        None,
    )


def _decide_units(
    infos: Sequence[BandInfo], cells: Sequence[Floats], names: Sequence[str | None]
) -> list[tuple[Units, str]]:
    evident = [_evident_units(info, band) for info, band in zip(infos, cells, strict=True)]
    unclear = [i for i, units in enumerate(evident) if units is None]
    if not unclear:
        return [units for units in evident if units]
    values = [cells[i] * np.float32(infos[i].scale) + np.float32(infos[i].offset) for i in unclear]
    if (guess := inference.linear_units(values, [names[i] for i in unclear])) is None:
        raise AmbiguousInputError(
            "its values could be power or amplitude; give --units power or --units amplitude."
        )
    return [units or (guess, "values") for units in evident]


def _check_given_units(units: Units, info: BandInfo, cells: Floats) -> None:
    values = cells * np.float32(info.scale) + np.float32(info.offset)
    median = float(np.median(values))
    negative = inference.is_decibels(values)
    if (units == "db" and median > 0) or (units in ("power", "amplitude") and (negative or median > 3)):
        raise InputError(
            f"its values lie around {median:.3g}, which calibrated {units} does not; "
            "correct --units, or leave it out."
        )


def interpret(
    infos: Sequence[BandInfo],
    cells: Sequence[Floats],
    polarisations: Sequence[str | None] | None,
    units: Units | None,
) -> list[Band]:
    """The bands of a scene that hold backscatter, given each band's sample of cells.

    Where some bands are named, the others (incidence angle, masks) are left out.
    """
    names, names_from = declared_polarisations(infos)
    grey_as_rgb = is_colour(infos, cells) is False
    if grey_as_rgb and len(polarisations or [None]) == 1:
        infos = infos[:1]
        names, names_from = declared_polarisations(infos)
    if polarisations is not None:
        if len(polarisations) != len(infos):
            raise InputError(
                f"it has {len(infos)} band(s) and --pol names {len(polarisations)}; name each band, "
                "with - for one to skip."
            )
        names, names_from = list(polarisations), "option"
    kept = [i for i, name in enumerate(names) if (name or not names_from) and cells[i].size]
    if not kept:
        raise InputError("every pixel is nodata; check the file, and the area that it was cut to.")
    infos, cells, names = ([items[i] for i in kept] for items in (infos, cells, names))  # type: ignore[assignment]

    if units:
        for info, band in zip(infos, cells, strict=True):
            _check_given_units(units, info, band)
    decided = [(units, "option")] * len(kept) if units else _decide_units(infos, cells, names)
    scalings = [
        Scaling("amplitude" if kind == "dn" else kind, info.scale, info.offset)
        for (kind, _), info in zip(decided, infos, strict=True)
    ]
    if not names_from:
        levels = [scaling.to_db(band) for scaling, band in zip(scalings, cells, strict=True)]
        if guess := inference.polarisations_from_levels(levels, calibrated=decided[0][0] != "dn"):
            names, names_from = list(guess), "values"
    bands = []
    for index, name, (kind, kind_from), scaling, info, band in zip(
        kept, names, decided, scalings, infos, cells, strict=True
    ):
        if kind == "dn":
            scaling = inference.levelled(band, name, eight_bit=info.dtype == "uint8")
        bands.append(Band(index, name, names_from, kind, kind_from, scaling))
    return bands
