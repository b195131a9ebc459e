"""A recipe: every setting of a training run, from a TOML file and `--set` overrides."""

import tomllib
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    field_validator,
)

from sarlight.errors import TrainingError
from sarlight.outputs import StrPath
from sarlight.settings import nearest, read_toml

DEFAULT_RECIPE = "fast"
_BUILT_IN = Path(str(files("sarlight.training") / "recipes"))

Share = Annotated[float, Field(ge=0, le=1)]
Decay = Annotated[float, Field(ge=0, lt=1)]
Width = Annotated[int, Field(gt=0, le=2048)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class NetworkSettings(_Table):
    stem: Width
    widths: tuple[Width, Width, Width]
    inner: Width
    kernels: Annotated[tuple[Literal[1, 3], ...], Field(max_length=16)]
    critic: Width

    @field_validator("kernels")
    @classmethod
    def _looks_around(cls, kernels: tuple[int, ...]) -> tuple[int, ...]:
        if 3 not in kernels:
            raise ValueError("give at least one 3")
        return kernels


class DataSettings(_Table):
    batch: Annotated[int, Field(ge=1, le=4096)]
    crop_px: Annotated[int, Field(ge=32, le=2048, multiple_of=16)]
    align: bool
    looks: Annotated[tuple[Annotated[int, Field(ge=1, le=16)], ...], Field(min_length=1)]
    flips: bool
    gain_db: NonNegativeFloat
    speckle_db: NonNegativeFloat
    band_dropout: Share


class OptimiserSettings(_Table):
    rate: PositiveFloat
    matrix_rate: PositiveFloat
    critic_rate: PositiveFloat
    betas: tuple[Decay, Decay]
    momentum: Decay
    weight_decay: NonNegativeFloat
    average: Decay


class LossSettings(_Table):
    pixel: NonNegativeFloat
    structure: NonNegativeFloat
    correlation: NonNegativeFloat
    perceptual: NonNegativeFloat
    texture: NonNegativeFloat
    adversarial: NonNegativeFloat
    warm_up: Share


class ValidationSettings(_Table):
    chips: NonNegativeInt
    chip_cost: PositiveFloat
    keep: Literal["best", "last"]


class Recipe(_Table):
    """See recipes/fast.toml for each setting."""

    objective: Literal["fast"]
    steps: PositiveInt
    network: NetworkSettings
    data: DataSettings
    optimiser: OptimiserSettings
    loss: LossSettings
    validation: ValidationSettings
    datasets: dict[str, dict[str, Any]] = {}


def flattened(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested tables as one, with dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def _merged(base: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    return base | {
        key: _merged(base[key], value)
        if isinstance(value, dict) and isinstance(base.get(key), dict)
        else value
        for key, value in changes.items()
    }


def _parse_override(text: str) -> dict[str, Any]:
    key, equals, value = text.partition("=")
    for line in (text, f"{key}='''{value.strip()}'''") if equals else ():
        try:
            return tomllib.loads(line)
        except tomllib.TOMLDecodeError:
            continue
    raise TrainingError(f"Cannot read --set {text}; write KEY=VALUE, as in --set data.batch=8.")


def load_recipe(recipe: StrPath, overrides: Sequence[str] = ()) -> Recipe:
    """A built-in recipe or a user's file. What either leaves out is as in the default recipe."""
    built_in = {path.stem: path for path in _BUILT_IN.glob("*.toml")}
    path = built_in.get(str(recipe), Path(recipe))
    if not path.suffix and not path.is_file():
        raise TrainingError(
            f"There is no recipe {str(recipe)!r}; give a .toml file, or {nearest(str(recipe), built_in)}"
        )
    values = defaults = read_toml(built_in[DEFAULT_RECIPE])
    for changes in (read_toml(path), *map(_parse_override, overrides)):
        values = _merged(values, changes)
    try:
        return Recipe.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"]))
        if fault["type"] != "extra_forbidden":
            raise TrainingError(
                f"The recipe's {key} is {fault['input']!r}; {fault['msg'].lower()}."
            ) from None
        known = [*flattened(defaults), *Recipe.model_fields]
        moved = [name for name in known if name.endswith(f".{fault['loc'][-1]}")]
        raise TrainingError(
            f"The recipe has no setting {key!r}; {nearest((moved or [key])[0], known)}"
        ) from None
