#!/usr/bin/env bash
# Rebuilds the bundled model: build.sh DATA WORK [TRAINING OPTIONS]. Run it again to resume.
set -euo pipefail
here=$(dirname "$0") data=$1 work=$2
shift 2

[ -e "$work/rendered" ] || { python "$here/render.py" "$data" "$work/datasets"; touch "$work/rendered"; }
python -m sarlight train "$work"/datasets/* -o "$work/run" --recipe "$here/sentinel-1.toml" "$@"
python -m sarlight export "$work/run" -o "$here/../src/sarlight/model/sentinel-1.onnx" --int8 --overwrite

# int8 cannot be trained further, so the float weights are kept too.
python - "$work/run" <<'PYTHON'
import sys
from pathlib import Path
from sarlight.model.run import RunFolder
from sarlight.training.checkpoint import save_checkpoint
from sarlight.training.manifest import Manifest
from sarlight.training.start import BUNDLED_WEIGHTS
manifest = Manifest.read(run := RunFolder(Path(sys.argv[1])))
weights = manifest.generator(manifest.load_weights(run)[0]).state_dict(prefix="average.")
save_checkpoint(BUNDLED_WEIGHTS, weights, {"network": manifest.final_recipe.network.model_dump()})
PYTHON
