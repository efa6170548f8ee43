#!/bin/sh
# Installs what only the tests need: SeaweedFS as an S3 server, and Chromium for the report.
# Tests skip without them, so a tool that cannot be installed does not fail the set-up.
set -u
tools="$(cd "$(dirname "$0")/.." && pwd)/.venv/tools"

have() { command -v "$1" >/dev/null 2>&1; }

install_seaweedfs() {
    if [ -x "$tools/bin/weed" ] || have weed; then return 0; fi
    for conda in micromamba mamba conda; do
        have "$conda" || continue
        if [ -d "$tools/conda-meta" ]; then action=install; else action=create; fi
        # 4.18 refuses writes for its first 15 seconds.
        "$conda" "$action" --quiet --yes --prefix "$tools" --override-channels --channel conda-forge \
            seaweedfs=4.09 && return 0
    done
    return 1
}

install_chromium() {
    if have chromium || have chromium-browser || have google-chrome; then return 0; fi
    have apt-get || return 1
    if [ "$(id -u)" = 0 ]; then as_root=""; else as_root="sudo --non-interactive"; fi
    $as_root apt-get update -qq &&
        $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium >/dev/null
}

install_seaweedfs ||
    echo "The S3 tests will be skipped. Install micromamba and run $0 again, or put SeaweedFS's weed on PATH." >&2
install_chromium ||
    echo "The browser tests will be skipped. Install Chromium (on Debian: sudo apt-get install chromium)." >&2
