#!/usr/bin/env bash
# The generators whose pages fetch_url is tested with. rustdoc comes with cargo.
set -euo pipefail
source "$(dirname "$0")/lib.sh"

pip_install generators sphinx==9.0.4 mkdocs==1.6.1 mkdocs-material==9.8.3
