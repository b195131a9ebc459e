"""The verbs that make and judge models."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import sarlight
from sarlight.cli.app import AnyResolution, Device, Json, Overwrite, Quiet, app
from sarlight.cli.display import outline, progress_display, show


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
