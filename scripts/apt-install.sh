#!/bin/sh
# Installs Debian packages, also on a machine that has just booted and whose own updates still hold apt's locks.
# Usage: scripts/apt-install.sh PACKAGE...
set -eu
as_root=$([ "$(id -u)" = 0 ] || echo "sudo -n")
apt() { $as_root env LC_ALL=C DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 "$@"; }

# That time-out covers dpkg's lock, but not the one on the package lists.
waited=0
until said=$(apt update 2>&1); do
    case $said in
    *"Could not get lock"*) [ "$waited" -lt 600 ] || break ;;
    *) break ;; # One broken source need not stop the install, which fails by itself if it must.
    esac
    [ "$waited" -gt 0 ] || echo "Waiting for another program's use of apt." >&2
    sleep 2
    waited=$((waited + 2))
done
[ -z "$said" ] || echo "$said" >&2
apt install -y --no-install-recommends "$@"
