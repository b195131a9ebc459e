"""The verbs that read scenes."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import sarlight
from sarlight.cli.app import AnyResolution, Json, Overwrite, Pol, Quiet, Units, app
from sarlight.cli.display import outline, progress_display, show

if TYPE_CHECKING:
    from sarlight.translation.provenance import Translation


def _summary(result: "Translation") -> Iterator[str]:
    for band in result.bands:
        name = (
            f"{band.polarisation} (by {band.polarisation_from})" if band.polarisation else "an unnamed band"
        )
        curve = band.scaling.curve.replace("db", "dB")
        units = f"uncalibrated {curve}" if band.units == "dn" else curve
        stand_in = f", in place of {band.stands_in_for}" if band.stands_in_for else ""
        yield f"Read {name} as {units} (by {band.units_from}){stand_in}."
    if result.looks != (1, 1):
        yield "Averaged {} x {} pixels into one, to reach the model's pixel size.".format(*result.looks)
    size = f"{result.width} x {result.height}"
    yield f"Wrote {result.output}, a synthetic picture of {size}, in {result.seconds:.1f} s."
    if result.preview:
        yield f"Wrote {result.preview}."


@app.command()
def demo(
    output: Annotated[Path, Option("--output", "-o", help="The folder to write to.")] = Path("sarlight-demo"),
    overwrite: Overwrite = False,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Simulate a small SAR scene and translate it."""
    with progress_display(quiet) as progress:
        result = sarlight.demo(output, overwrite=overwrite, progress=progress)
    lines = [f"Wrote {result.inputs[0]}, a simulated SAR scene that shows no real place.", *_summary(result)]
    show({"simulated": True} | vars(result), lines, as_json=as_json, quiet=quiet)


@app.command()
def translate(
    inputs: Annotated[list[Path], Argument(help="One scene: a raster, or one raster per polarisation.")],
    output: Annotated[Path, Option("--output", "-o", help="A .tif (Cloud-Optimized GeoTIFF), .png or .jpg.")],
    model: Annotated[
        Path | None, Option(help="A model file or run folder; by default the bundled model.")
    ] = None,
    pol: Pol = None,
    units: Units = None,
    any_resolution: AnyResolution = False,
    tile: Annotated[
        int, Option(help="Tile size in pixels. It changes memory and speed, never the picture.")
    ] = 1024,
    device: Annotated[str, Option(help="cpu, or cuda with onnxruntime-gpu installed.")] = "cpu",
    preview: Annotated[
        bool, Option("--preview", help="Also write NAME.preview.png, with the SAR beside it.")
    ] = False,
    overwrite: Overwrite = False,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Paint a SAR scene as an optical picture."""
    with progress_display(quiet) as progress:
        result = sarlight.translate(
            inputs,
            output,
            model=model,
            pol=pol,
            units=units,
            any_resolution=any_resolution,
            tile=tile,
            device=device,
            preview=preview,
            overwrite=overwrite,
            progress=progress,
        )
    show(result, _summary(result), as_json=as_json, quiet=quiet)


@app.command()
def info(
    path: Annotated[Path | None, Argument(help="By default the bundled model.")] = None,
    pol: Pol = None,
    units: Units = None,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Describe a scene, picture, dataset, run or model."""
    facts = sarlight.info(path, pol=pol, units=units)
    show(facts, outline(facts), as_json=as_json, quiet=quiet)
