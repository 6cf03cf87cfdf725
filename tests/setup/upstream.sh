#!/usr/bin/env bash
# The MCP servers that the tests put behind toolyard.
set -euo pipefail
here=$(dirname "$0")
source "$here/lib.sh"

npm_install "$here/../upstreams" upstreams
# Node looks for a script's imports from where the script is.
cp "$here"/../upstreams/*.mjs "$TOOLYARD_TEST_TOOLS/upstreams"
need_apt ps procps
