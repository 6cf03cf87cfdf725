#!/usr/bin/env bash
# Listing, searching and patching are compared with git and ripgrep.
set -euo pipefail
source "$(dirname "$0")/lib.sh"

need_apt git git
need_apt zstd zstd
need_ripgrep
