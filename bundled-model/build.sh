#!/usr/bin/env bash
# Rebuilds the bundled model: build.sh DATA WORK [TRAINING OPTIONS]. Run it again to resume.
set -euo pipefail
here=$(dirname "$0") data=$1 work=$2
shift 2

[ -e "$work/rendered" ] || { python "$here/render.py" "$data" "$work/datasets"; touch "$work/rendered"; }
python -m sarlight train "$work"/datasets/* -o "$work/run" --recipe "$here/sentinel-1.toml" "$@"
python -m sarlight export "$work/run" -o "$here/../src/sarlight/model/sentinel-1.onnx" --int8 --overwrite

# int8 cannot be trained further, so the float weights are kept too.
python - "$work/run/last.safetensors" "$here/sentinel-1.safetensors" <<'PYTHON'
import sys
from safetensors.torch import load_file, save_file
from sarlight.training.checkpoint import under
save_file(under("average.", load_file(sys.argv[1])), sys.argv[2])
PYTHON
