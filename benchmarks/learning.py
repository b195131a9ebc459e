"""Quality against training time, from the validation scores that runs have logged.

Usage: python benchmarks/learning.py RUN...

Each cell has the minutes, steps, KID x 1000 and LPIPS of the validation nearest to that share of the run.
"""

import sys
from pathlib import Path

import sarlight
from sarlight.model.run import RunFolder

SHARES = (1 / 8, 1 / 4, 1 / 2, 1)


def cell(scored: list[dict], share: float) -> str:
    line = min(scored, key=lambda line: abs(line["seconds"] - share * scored[-1]["seconds"]))
    scores = f"{1000 * line['validation']['kid']:.0f}, {line['validation']['lpips']:.3f}"
    return f"{line['seconds'] / 60:.1f} min, {line['step']:,} steps: {scores}"


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    print("| Recipe | An eighth | A quarter | Half | The end |\n|---|---|---|---|---|")
    for run in map(Path, sys.argv[1:]):
        scored = [line for line in RunFolder(run).read_metrics() if "validation" in line]
        print(f"| `{sarlight.info(run)['recipe']}` | {' | '.join(cell(scored, share) for share in SHARES)} |")
