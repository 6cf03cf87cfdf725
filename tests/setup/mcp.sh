#!/usr/bin/env bash
# The official MCP clients, the conformance suite, and nginx.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
source "$here/lib.sh"

npm_install "$here/../clients" clients
pip_install python-client mcp==2.4.1
need_apt nginx nginx
