#!/usr/bin/env bash
# The coding CLIs that the tests of `toolyard agent` drive.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
source "$here/lib.sh"

need_apt unshare util-linux
npm_config_ignore_scripts=true npm_install "$here/../agents" agents

# claude's install script puts its binary in place. Like the CLIs, it gets no network and no real home.
home=$(mktemp -d)
trap 'rm -rf "$home"' EXIT
env -i HOME="$home" PATH="$PATH" unshare --net --map-root-user \
    node "$TOOLYARD_TEST_TOOLS/agents/node_modules/@anthropic-ai/claude-code/install.cjs"
