#!/usr/bin/env bash
# The real programs that commands run. bubblewrap imitates a machine that refuses user namespaces.
set -euo pipefail
source "$(dirname "$0")/lib.sh"
[ "$(uname)" = Linux ] || exit 0

need_apt git git
need_apt curl curl
need_apt make make
need_apt bwrap bubblewrap
need_node
pip_install commands 'pip>=23'
wheels="$TOOLYARD_TEST_TOOLS/commands/wheels"
[ -d "$wheels" ] || "$TOOLYARD_TEST_TOOLS/commands/bin/pip" download -q -d "$wheels" pytest==8.3.4 flit_core==3.10.1
