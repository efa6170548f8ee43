#!/bin/sh
# Remakes requirements/nodes.txt, the versions on every cluster node. It needs uv.
set -eu
cd "$(dirname "$0")/.."
draft=$(mktemp)
trap 'rm -f "$draft"' EXIT
# uv prefers the versions in its output file. So nodes get those that the tests ran with, wherever vLLM allows them.
cp requirements/constraints.txt "$draft"
uv pip compile pyproject.toml --extra gpu --python-version 3.12 --python-platform x86_64-manylinux_2_39 \
    --no-annotate --custom-compile-command scripts/lock-nodes.sh --quiet --output-file "$draft"
cat "$draft" > requirements/nodes.txt
