"""The verbs. Each is a thin wrapper on the public function of the same name."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import sarlight
from sarlight.cli.display import outline, progress_display, show

if TYPE_CHECKING:
    from sarlight.translation.provenance import Translation

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Print no progress and no summary.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an existing output.")]
Pol = Annotated[str | None, Option(help="The bands in order, as in vv,vh; - skips one.")]
Units = Annotated[str | None, Option(help="db, power, amplitude, or dn to level the scene as uncalibrated.")]
AnyResolution = Annotated[
    bool, Option("--any-resolution", help="Keep the input's pixels, whatever their size.")
]
Device = Annotated[str, Option(help="auto, cpu, cuda or mps.")]


def _print_version(asked: bool) -> None:
    if asked:
        print(f"sarlight {sarlight.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Turn SAR scenes into georeferenced, optical-looking pictures."""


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


@app.command()
def train(
    datasets: Annotated[list[Path], Argument(help="Folders of {train,val,test}/{sar,optical}.")],
    output: Annotated[Path, Option("--output", "-o", help="The run folder.")],
    recipe: Annotated[str, Option(help="A built-in recipe's name, or a .toml file.")] = "fast",
    minutes: Annotated[float | None, Option(help="Train for this long in all, validation included.")] = None,
    steps: Annotated[int | None, Option(help="Train for this many steps in all.")] = None,
    overrides: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a recipe setting.")
    ] = None,
    seed: int = 0,
    device: Device = "auto",
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Train a model on pairs of images. To resume, run the same command again."""
    with progress_display(quiet) as progress:
        result = sarlight.train(
            datasets,
            output,
            recipe=recipe,
            minutes=minutes,
            steps=steps,
            overrides=overrides or (),
            seed=seed,
            device=device,
            progress=progress,
        )
    lines = [
        f"Trained {result.steps} steps in {result.minutes:.1f} minutes on {result.device}.",
        *outline(result.scores),
        f"Wrote {result.model}.",
    ]
    show(result, lines, as_json=as_json, quiet=quiet)


@app.command()
def evaluate(
    models: Annotated[
        list[str], Argument(help="Model files, runs, folders of pictures, or the word bundled.")
    ],
    data: Annotated[Path, Option(help="A dataset folder.")],
    split: Annotated[str, Option(help="train, val or test.")] = "test",
    device: Device = "auto",
    inception: Annotated[str, Option(help="timm, or tensorflow to compare with published FIDs.")] = "timm",
    any_resolution: AnyResolution = False,
    report: Annotated[Path | None, Option(help="Also write a self-contained .html page.")] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Score models against real pictures, beside trivial baselines."""
    with progress_display(quiet) as progress:
        results = sarlight.evaluate(
            models,
            data,
            split=split,
            device=device,
            inception=inception,
            any_resolution=any_resolution,
            report=report,
            overwrite=overwrite,
            progress=progress,
        )
    from sarlight.evaluation.table import as_text

    show(
        results, [*as_text(results), *([f"Wrote {report}."] if report else [])], as_json=as_json, quiet=quiet
    )


@app.command()
def export(
    run: Annotated[Path, Argument(help="A run folder.")],
    output: Annotated[Path, Option("--output", "-o", help="The .onnx file to write.")],
    int8: Annotated[bool, Option("--int8", help="Quantise, for a smaller and faster model.")] = False,
    overwrite: Overwrite = False,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Write a run's model as one ONNX file, checked against PyTorch."""
    result = sarlight.export(run, output, int8=int8, overwrite=overwrite)
    size = f"{result.card.precision}, {result.file_bytes / 1e6:.2f} MB"
    line = f"Wrote {output} ({size}), which matches PyTorch to {result.agreement_db} dB PSNR."
    show(result, [line], as_json=as_json, quiet=quiet)
