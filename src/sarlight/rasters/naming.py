"""What file names and tags say about a scene."""

import re
from collections.abc import Sequence
from pathlib import Path

from sarlight.radiometry.polarisation import POLARISATION_TOKEN, named_in
from sarlight.rasters.source import BandInfo

_TIME_TAGS = ("ACQUISITION_START_TIME", "ACQUISITION_START_UTC", "ZERO_DOPPLER_START_TIME")
_ORBIT_TAGS = {
    "orbit": ("ORBIT_NUMBER", "ABSOLUTE_ORBIT_NUMBER", "ORBIT_ABSOLUTE_NUMBER"),
    "orbit_direction": ("ORBIT_DIRECTION", "ORBIT_PASS_DIRECTION"),
}


def group_by_scene(paths: Sequence[Path]) -> list[list[Path]]:
    """Files whose names differ only in their polarisation are one scene.

    So are the measurement files of a Sentinel-1 product, whose running numbers differ too.
    """
    scenes: dict[str, list[Path]] = {}
    for path in dict.fromkeys(paths):
        name = POLARISATION_TOKEN.sub("*", path.stem)
        name = re.sub(r"^(s1.-.*)-\d{3}(-cog)?$", r"\1", name)
        if not named_in(path.stem):
            name = str(path)
        scenes.setdefault(name, []).append(path)
    return list(scenes.values())


def acquisition(band: BandInfo) -> dict[str, str]:
    """The acquisition's time and orbit and the backscatter's convention, as far as they are stated."""
    facts = {}
    if stamp := re.search(r"(?<!\d)(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)", band.file_name, re.IGNORECASE):
        facts["acquisition_time"] = "{}-{}-{}T{}:{}:{}Z".format(*stamp.groups())
    if orbit := re.search(r"^s1.*\d{8}T\d{6}[_-]\d{8}T\d{6}[_-](\d{6})[_-]", band.file_name, re.IGNORECASE):
        facts["orbit"] = str(int(orbit[1]))
    for fact, keys in {"acquisition_time": _TIME_TAGS, **_ORBIT_TAGS}.items():
        if value := next((band.tags[key] for key in keys if key in band.tags), None):
            facts[fact] = value
    if convention := re.search(
        r"(sigma|gamma|beta)[ _-]?(0|nought|naught)", f"{band.description} {band.file_name}", re.IGNORECASE
    ):
        facts["backscatter"] = f"{convention[1].lower()}0"
    elif band.file_name.startswith("OPERA_L2_RTC"):
        facts["backscatter"] = "gamma0"
    return facts
