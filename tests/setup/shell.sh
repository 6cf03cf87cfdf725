#!/usr/bin/env bash
# The shell's commands are compared with the real ones.
set -euo pipefail
source "$(dirname "$0")/lib.sh"

for program in bc bzip2 file gawk jq patch tree unzip xxd yq zip; do
    need_apt $program $program
done
need_apt column bsdextrautils
need_apt envsubst gettext-base
need_apt strings binutils
need_apt uuidgen uuid-runtime
need_ripgrep
