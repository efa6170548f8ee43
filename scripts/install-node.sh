#!/bin/sh
# Makes a cluster node of Ubuntu 24.04: the checkers, and Verigrad with the exact versions in requirements/nodes.txt.
# Usage: scripts/install-node.sh PYTHON_ENVIRONMENT
set -eu
environment=$1
cd "$(dirname "$0")/.."

scripts/apt-install.sh ca-certificates python3-dev python3-venv
scripts/install-checkers.sh "$environment"
python3 -m venv "$environment"
"$environment/bin/pip" install --no-cache-dir --no-deps --requirement requirements/nodes.txt
"$environment/bin/pip" install --no-cache-dir --no-deps .
