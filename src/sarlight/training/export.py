"""`export`: from a run to a model file that has been checked against PyTorch."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import torch

from sarlight.datasets.sampling import cut
from sarlight.errors import ModelError, OutputError
from sarlight.model.card import METADATA_KEY, Card
from sarlight.model.engine import Model
from sarlight.model.run import RunFolder
from sarlight.model.tiling import Window
from sarlight.networks.generator import Generator, to_levels
from sarlight.outputs import StrPath, check_free, staged
from sarlight.radiometry.units import Floats
from sarlight.training.checkpoint import load_checkpoint, under
from sarlight.training.fast import build_generator
from sarlight.training.graph import build_graph
from sarlight.training.manifest import Manifest

CHECKED_SIZES_PX = ((16, 16), (128, 128), (80, 272), (512, 384))
MIN_AGREEMENT_DB = {"fp32": 60.0, "int8": 30.0}


@dataclass(frozen=True)
class Export:
    """`agreement_db` is the lowest PSNR between the file and PyTorch over the checked sizes."""

    output: Path
    file_bytes: int
    agreement_db: float
    card: Card


def export(run: StrPath, output: StrPath, *, int8: bool = False, overwrite: bool = False) -> Export:
    """Write a run's model as one ONNX file with its card. int8 is calibrated on inputs kept in the run."""
    folder, output = RunFolder(Path(run)), Path(output)
    manifest = Manifest.read(folder)
    if output.suffix.lower() != ".onnx":
        raise OutputError(f"{output} is no name for a model; end it in .onnx.")
    check_free(output, overwrite=overwrite)
    best = manifest.recipe.validation.keep == "best" and folder.best.exists()
    tensors, facts = load_checkpoint(folder.best if best else folder.checkpoint)
    generator = build_generator(manifest.recipe, len(manifest.encoding.bands)).eval()
    generator.load_state_dict(under("average.", tensors))
    try:
        inputs = np.load(folder.calibration).astype(np.float32)
    except (OSError, ValueError) as error:
        raise ModelError(f"{folder.calibration} is missing or damaged; repeat the train command.") from error
    card = Card(
        encoding=manifest.encoding,
        pixel_size_m=manifest.pixel_size_m,
        stride_px=generator.stride_px,
        halo_px=generator.halo_px,
        precision="int8" if int8 else "fp32",
        parameters=generator.parameter_count(),
        gmacs=round(generator.gmacs(), 4),
        recipe=manifest.recipe_name,
        steps=facts["steps"],
        training_data=[
            {"name": d.name, "pairs": d.pairs, "credit": d.settings["credit"]} for d in manifest.datasets
        ],
        scores={"validation": facts["scores"]} if facts["scores"] else {},
    )
    graph = build_graph(generator, inputs if int8 else None)
    onnx.helper.set_model_props(graph, {METADATA_KEY: card.to_json()})
    with staged(output) as scratch:
        scratch.write_bytes(graph.SerializeToString())
        agreement_db = _agreement_db(Model(scratch), generator, inputs)
        if not agreement_db >= MIN_AGREEMENT_DB[card.precision]:
            fix = "export without --int8" if int8 else "try other versions of torch and onnxruntime"
            raise ModelError(
                f"The {card.precision} export differs from PyTorch ({agreement_db:.0f} dB PSNR); {fix}."
            )
    return Export(output, output.stat().st_size, round(agreement_db, 1), card)


@torch.no_grad()
def _agreement_db(model: Model, generator: Generator, inputs: Floats) -> float:
    errors = []
    for number, size in enumerate(CHECKED_SIZES_PX):
        window = Window(0, 0, *(side + 2 * generator.halo_px for side in size))
        sar = np.ascontiguousarray(cut(inputs[number * len(inputs) // len(CHECKED_SIZES_PX)], window, axis=1))
        expected = to_levels(generator(torch.from_numpy(sar)[None]))[0].numpy()
        errors.append(np.mean((model.run(sar).astype(np.float32) - expected) ** 2))
    return 10 * math.log10(255**2 / max(*errors, 255**2 / 1e10))
