#!/usr/bin/env bash
# Builds the wheel from the committed tree, installs it in a new environment, and runs it far from the checkout.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
mkdir "$1/install"
cd "$1/install"
python3 -m venv venv
venv/bin/pip wheel --quiet --no-deps --wheel-dir dist "git+file://$root"
venv/bin/pip install --quiet dist/svtk-*.whl
export PATH=/usr/bin:/bin

venv/bin/svtk demo
test -s exp/demo/report.html
venv/bin/svtk verify exp/demo/system --enroll exp/demo/corpus/audio/eval/eval00-1-0.wav \
  --test exp/demo/corpus/audio/eval/eval00-2-0.wav
venv/bin/svtk describe "$(venv/bin/python -c 'from svtk.system.folder import BUNDLED; print(BUNDLED)')"
venv/bin/svtk verify --enroll exp/demo/corpus/audio/eval/eval00-1-?.wav --test exp/demo/corpus/audio/eval/eval00-2-0.wav
venv/bin/svtk copy-recipes copy
diff -r "$root/recipes" copy/recipes
diff -r "$root/conf" copy/conf
