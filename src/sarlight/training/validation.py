"""Judging a generator during training, on whole validation images."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from sarlight.datasets.pack import Example
from sarlight.datasets.sampling import cut
from sarlight.evaluation.chips import chip_windows, spread
from sarlight.evaluation.judges import Judges
from sarlight.evaluation.measurements import ChipMeasurement, Measurements
from sarlight.model.painting import Pixels
from sarlight.model.tiling import Window
from sarlight.networks.generator import Generator, to_levels
from sarlight.outputs import staged
from sarlight.radiometry.encoding import Encoding
from sarlight.translation.preview import sar_levels

_SAMPLE_COLUMNS, _SAMPLE_PX = 6, 256


class Validator:
    """Scores a fixed spread of `chips` chips of `examples`. If there are none, it only draws `fallback`."""

    def __init__(
        self,
        examples: Sequence[Example],
        fallback: Sequence[Example],
        encoding: Encoding,
        chips: int,
        device: torch.device,
    ) -> None:
        self._encoding, self._device = encoding, device
        self._shown = [(examples or fallback)[i] for i in spread(_SAMPLE_COLUMNS, len(examples or fallback))]
        every = [(i, window) for i, example in enumerate(examples) for window in chip_windows(example.valid)]
        self._scored = [
            (i, examples[i], window) for i, window in (every[n] for n in spread(chips, len(every)))
        ]
        self.chips = len(self._scored)
        self._judges = Judges(device) if self.chips else None

    @torch.no_grad()
    def _paint(self, generator: Generator, example: Example, window: Window) -> Pixels:
        db = cut(example.db, window.rounded_up(generator.stride_px).grown(generator.halo_px), axis=1).astype(
            np.float32
        )
        inputs = self._encoding.encode(
            db, self._encoding.feeds(example.polarisations, calibrated=example.calibrated)
        )
        picture = to_levels(generator(torch.from_numpy(inputs)[None].to(self._device)))
        return picture[0, : window.height, : window.width].cpu().numpy()

    def scores(self, generator: Generator) -> dict[str, float]:
        if (judges := self._judges) is None:
            return {}

        def measure(chip: tuple[int, Example, Window]) -> tuple[ChipMeasurement, int]:
            scene, example, window = chip
            truth = judges.study(example.picture[window.slices()], example.valid[window.slices()])
            # Tiling is exact, so this is the whole image's picture at a fraction of the cost.
            return judges.measure(self._paint(generator, example, window), truth), scene

        measurements = Measurements()
        for measured, scene in judges.map(measure, self._scored):
            measurements.add(measured, scene)
        scores = measurements.scores() | {"chips": self.chips}
        return {name: value for name, value in scores.items() if value is not None}

    def draw(self, generator: Generator, path: Path) -> None:
        """Rows of SAR, the generator's picture and the truth."""
        sheet = Image.new("RGB", (len(self._shown) * _SAMPLE_PX, 3 * _SAMPLE_PX))
        for column, example in enumerate(self._shown):
            row, col = (max(size - _SAMPLE_PX, 0) // 32 * 16 for size in example.valid.shape)
            window = Window(row, col, _SAMPLE_PX, _SAMPLE_PX).clipped(*example.valid.shape)
            sar = sar_levels(example.db[0, *window.slices()].astype(np.float32), example.polarisations[0])
            for row, image in enumerate(
                (sar, self._paint(generator, example, window), example.picture[window.slices()])
            ):
                sheet.paste(Image.fromarray(image), (column * _SAMPLE_PX, row * _SAMPLE_PX))
        with staged(path) as scratch:
            sheet.save(scratch, quality=92)
