#!/bin/sh
# Installs SWI-Prolog and SBCL where they are missing. It exits with 1 if one is still missing then.
# Usage: scripts/install-checkers.sh [PYTHON_ENVIRONMENT, by default .venv]
set -u
environment=${1:-$(dirname "$0")/../.venv}
case $environment in /*) ;; *) environment=$PWD/$environment ;; esac
prefix=$environment/checkers

has() { command -v "$1" >/dev/null 2>&1; }
installed() { has "$1" || [ -x "$prefix/bin/$1" ]; }
# The packages that are still needed, given the name of SWI-Prolog's.
missing() {
    installed swipl || printf '%s ' "$1"
    installed sbcl || printf 'sbcl'
}
done_if_complete() { [ -n "$(missing swipl)" ] || exit 0; }

done_if_complete
if [ "$(uname -s)" != Linux ]; then
    echo "Verigrad's checkers need Linux, for their sandbox. Run Verigrad in a Linux container or virtual machine." >&2
    exit 1
fi

if has apt-get && { [ "$(id -u)" = 0 ] || sudo -n true 2>/dev/null; }; then
    # shellcheck disable=SC2046
    "${0%/*}/apt-install.sh" $(missing swi-prolog-nox)
    done_if_complete
fi

for manager in micromamba mamba conda; do
    has "$manager" || continue
    action=$([ -d "$prefix/conda-meta" ] && echo install || echo create)
    # shellcheck disable=SC2046
    "$manager" "$action" -y -q -p "$prefix" --override-channels -c conda-forge $(missing swi-prolog)
    done_if_complete
done

cat >&2 <<END
Could not install: $(missing swipl). TLA+ works without them. For Prolog and Lisp, run one of:
    sudo apt-get install $(missing swi-prolog-nox)
    conda create -p $prefix -c conda-forge $(missing swi-prolog)
END
exit 1
