"""The evaluation as one self-contained page."""

import base64
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import jinja2
import numpy as np
from PIL import Image

from sarlight import __version__
from sarlight.evaluation import table
from sarlight.evaluation.chips import spread
from sarlight.evaluation.plots import Plot, Series
from sarlight.evaluation.results import Evaluation
from sarlight.evaluation.scoring import Case
from sarlight.evaluation.sources import Source
from sarlight.evaluation.split import Split
from sarlight.model.painting import Mask, Pixels
from sarlight.model.run import RunFolder
from sarlight.outputs import staged

_CASES_PER_GROUP = 3
_PLOTTED = [column for column in table.QUALITY if column.field in ("kid", "lpips")]
_MAX_CURVE_POINTS = 300


@dataclass(frozen=True)
class Figure:
    """`layers` are PNG data URLs: the SAR, each source, then the truth if there is one."""

    caption: str
    layers: list[str]


def write_report(
    path: Path, split: Split, sources: Sequence[Source], results: Sequence[Evaluation], cases: Sequence[Case]
) -> None:
    names = _short_names([source.name for source in sources])
    results = [
        *(replace(result, name=name) for result, name in zip(results, names, strict=False)),
        *results[len(names) :],
    ]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("sarlight.evaluation", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    page = environment.get_template("report.html").render(
        version=__version__,
        split=split,
        results=results,
        table=table,
        trade_offs=list(_trade_offs(results)),
        runs=[
            (name, list(_curves(source.run)))
            for name, source in zip(names, sources, strict=True)
            if source.run
        ],
        layers=["Input" if split.gives_pictures else "SAR", *names, *(["Truth"] if split.is_paired else [])],
        gallery={
            title: [_figure(case, split, sources) for case in group]
            for title, group in _groups(cases).items()
        },
    )
    with staged(path) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="replace")


def _short_names(names: Sequence[str]) -> list[str]:
    """As few trailing folders as tell the sources apart, since a report gets passed around."""
    parts = [Path(name).parts or (name,) for name in names]
    depth = next(
        n for n in range(1, max(map(len, parts)) + 1) if len({p[-n:] for p in parts}) == len(set(parts))
    )
    return [str(Path(*part[-depth:])) for part in parts]


def _trade_offs(results: Sequence[Evaluation]) -> Iterator[Plot]:
    for column in _PLOTTED:
        series, levels = [], {}
        for result in results:
            if (score := getattr(result, column.field)) is None:
                continue
            if result.ms_per_chip is not None:
                ends = result.intervals.get(column.field)
                bar = ends and (ends[0] * column.factor, ends[1] * column.factor)
                series.append(Series(result.name, [(result.ms_per_chip, score * column.factor)], bar))
            elif result.kind == "pictures" or result is results[-1]:
                levels[result.name] = score * column.factor
        if series:
            yield Plot("Milliseconds per chip", column.title, series, levels)


def _curves(run: RunFolder) -> Iterator[Plot]:
    lines = run.read_metrics()

    def points(group: str, name: str, factor: float = 1) -> list[tuple[float, float]]:
        found = [(line["step"], line[group][name] * factor) for line in lines if name in line.get(group, {})]
        parts = np.array_split(np.array(found), min(len(found), _MAX_CURVE_POINTS)) if found else []
        return [tuple(part.mean(0).tolist()) for part in parts]

    terms = dict.fromkeys(name for line in lines for name, value in line.get("losses", {}).items() if value)
    if terms:
        yield Plot("Step", "Weighted loss", [Series(name, points("losses", name)) for name in terms])
    for column in _PLOTTED:
        if curve := points("validation", column.field, column.factor):
            yield Plot("Step", column.title, [Series("validation", curve)])


def _groups(cases: Sequence[Case]) -> dict[str, list[Case]]:
    if cases[0].lpips is None:
        return {"Samples": [cases[i] for i in spread(3 * _CASES_PER_GROUP, len(cases))]}
    ranked = sorted(cases, key=lambda case: case.lpips or 0)
    count = min(_CASES_PER_GROUP, max(len(ranked) // 3, 1))
    middle = (len(ranked) - count) // 2
    return {"Best": ranked[:count], "Median": ranked[middle : middle + count], "Worst": ranked[-count:]}


def _figure(case: Case, split: Split, sources: Sequence[Source]) -> Figure:
    view, area = split.view(case.item), case.window.slices()

    def data_url(picture: Pixels, valid: Mask) -> str:
        shown = (valid & view.valid)[area]
        rgba = np.dstack([picture[area] * shown[..., None], shown * np.uint8(255)])
        Image.fromarray(rgba).save(png := io.BytesIO(), "PNG")
        return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()

    own = [None if picture is None else (picture, view.valid) for picture in (view.given, view.truth)]
    layers = [own[0], *(source.paint(view) for source in sources), own[1]]
    score = "" if case.lpips is None else f", LPIPS {case.lpips:.3f}"
    caption = f"{view.name}, row {case.window.row}, column {case.window.col}{score}"
    return Figure(caption, [data_url(*layer) for layer in layers if layer])
