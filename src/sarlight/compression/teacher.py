"""The run that is being compressed."""

import zlib
from pathlib import Path

from sarlight.errors import TrainingError
from sarlight.model.run import RunFolder
from sarlight.training.manifest import Manifest, Side


class Teacher:
    """Call `choose` before using its generator."""

    def __init__(self, run: RunFolder) -> None:
        self.run, self.manifest = run, Manifest.read(run)
        compression = self.manifest.compression or {}
        self.is_unpaired = not self.manifest.recipe.paired or compression.get("unpaired", False)

    def choose(self, direction: str) -> None:
        """Load the "forward" or the "reverse" generator."""
        manifest, reverse = self.manifest, direction == "reverse"
        if (takes := manifest.reverse if reverse else manifest) is None:
            raise TrainingError(f"{self.run.path} has no reverse model; leave out student.direction.")
        self.takes = Side(encoding=takes.encoding, pixel_size_m=takes.pixel_size_m)
        self.paints = manifest.encoding if reverse else manifest.paints
        tensors, facts = manifest.load_weights(self.run)
        self.tensors = {key: value for key, value in tensors.items() if not key.startswith("optimiser.")}
        self.generator = manifest.generator(tensors, "reverse" if reverse else "generator")
        self.costs = {
            "parameters": self.generator.parameter_count(),
            "gmacs": round(self.generator.gmacs(), 4),
        }
        checksum = 0
        for weight in self.generator.parameters():
            checksum = zlib.crc32(weight.numpy().tobytes(), checksum)
        self.identity = f"{manifest.recipe_name} at step {facts['steps']} ({checksum:08x})"

    def dataset_paths(self) -> list[Path]:
        for record in self.manifest.datasets:
            if record.path is None or not Path(record.path).is_dir():
                raise TrainingError(
                    f"The teacher's dataset {record.path or record.name} is not found; give --data."
                )
        return [Path(record.path or "") for record in self.manifest.datasets]
