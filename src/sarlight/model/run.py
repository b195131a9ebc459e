"""The folder that a training run leaves."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sarlight.errors import TrainingError

RUN_FORMAT_VERSION = 1


@dataclass(frozen=True)
class RunFolder:
    """See docs/formats.md for each file."""

    path: Path

    @property
    def manifest(self) -> Path:
        return self.path / "run.json"

    @property
    def checkpoint(self) -> Path:
        return self.path / "last.safetensors"

    @property
    def best(self) -> Path:
        return self.path / "best.safetensors"

    @property
    def lock(self) -> Path:
        return self.path / ".sarlight-lock"

    @property
    def calibration(self) -> Path:
        return self.path / "calibration.npy"

    @property
    def metrics(self) -> Path:
        return self.path / "metrics.jsonl"

    @property
    def samples(self) -> Path:
        return self.path / "samples"

    @property
    def pack(self) -> Path:
        return self.path / "pack"

    @property
    def model(self) -> Path:
        return self.path / "model.onnx"

    @property
    def reverse(self) -> Path:
        return self.path / "reverse.onnx"

    def is_run(self) -> bool:
        """Other tools write a run.json too."""
        return self.manifest.is_file() and b'"recipe_name"' in self.manifest.read_bytes()

    def read_manifest(self) -> dict[str, Any]:
        try:
            manifest: dict[str, Any] = json.loads(self.manifest.read_bytes())
            version = manifest["format_version"]
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise TrainingError(
                f"{self.path} is not a run; give a folder that sarlight train made."
            ) from error
        if version > RUN_FORMAT_VERSION:
            raise TrainingError(f"{self.path} was made by a newer sarlight; upgrade sarlight.")
        return manifest

    def read_metrics(self) -> list[dict[str, Any]]:
        """The finished lines of the log; a kill may have cut the last one short."""
        lines = self.metrics.read_text().split("\n")[:-1] if self.metrics.exists() else []
        return [json.loads(line) for line in lines]

    def describe(self) -> dict[str, Any]:
        manifest, metrics = self.read_manifest(), self.read_metrics()
        return {
            "recipe": manifest["recipe_name"],
            "datasets": [dataset["name"] for dataset in manifest["datasets"]],
            "bands": manifest["encoding"]["bands"],
            "steps": metrics[-1]["step"] if metrics else 0,
            "minutes": round(metrics[-1]["seconds"] / 60, 2) if metrics else 0,
            "model": str(self.model) if self.model.exists() else None,
        }
