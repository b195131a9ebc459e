"""What a run is: the settings and data that it keeps from start to finish."""

from typing import Any

from pydantic import BaseModel

from sarlight.errors import TrainingError
from sarlight.model.run import RUN_FORMAT_VERSION, RunFolder
from sarlight.outputs import staged
from sarlight.radiometry.encoding import Encoding
from sarlight.training.recipe import Recipe, flattened


class DatasetRecord(BaseModel):
    name: str
    fingerprint: str
    pairs: int
    settings: dict[str, Any]


class Request(BaseModel):
    """What the user asked for. The budget is no part of it, so a run can be given more time."""

    recipe_name: str
    recipe: Recipe
    seed: int
    datasets: list[DatasetRecord]

    def check_resumes(self, run: RunFolder) -> None:
        """Refuse to carry on a run that was started otherwise, naming the first difference."""
        then, now = (request._essentials() for request in (Manifest.read(run), self))
        for key in {**then, **now}:
            if then.get(key) != now.get(key):
                raise TrainingError(
                    f"{run.path} was started with {key} = {then.get(key)!r}, not {now.get(key)!r}; "
                    "repeat its command to resume it, or give -o a new folder."
                )

    def _essentials(self) -> dict[str, Any]:
        essentials = self.recipe.model_dump(mode="json", exclude={"steps", "datasets"}) | {"seed": self.seed}
        essentials["datasets"] = [record.name for record in self.datasets]
        for record in self.datasets:
            essentials[f"dataset {record.name}"] = record.model_dump(
                exclude={"name": True, "settings": {"credit"}}
            )
        return flattened(essentials)


class Manifest(Request):
    """A request, with what the data turned out to be."""

    encoding: Encoding
    pixel_size_m: tuple[float, float] | None
    format_version: int = RUN_FORMAT_VERSION

    @classmethod
    def read(cls, run: RunFolder) -> "Manifest":
        try:
            return cls.model_validate(run.read_manifest())
        except ValueError as error:
            raise TrainingError(
                f"{run.manifest} is damaged; restore it, or train into a new folder."
            ) from error

    def write(self, run: RunFolder) -> None:
        with staged(run.manifest) as scratch:
            scratch.write_text(self.model_dump_json(indent=2), encoding="utf-8")
