#!/usr/bin/env bash
# Rebuilds the bundled model: build.sh DATA WORK [TRAINING OPTIONS]. Run it again to resume.
set -euo pipefail
here=$(dirname "$0") data=$1 work=$2
shift 2

[ -e "$work/rendered" ] || { python "$here/render.py" "$data" "$work/datasets"; touch "$work/rendered"; }
python -m sarlight train "$work"/datasets/* -o "$work/run" --recipe "$here/sentinel-1.toml" "$@"
python -m sarlight export "$work/run" -o "$here/../src/sarlight/model/sentinel-1.onnx" --int8 --overwrite
