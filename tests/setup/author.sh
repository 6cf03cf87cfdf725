#!/usr/bin/env bash
# The compilers for Python and JavaScript plugins, in the versions that new projects ask for.
set -euo pipefail
cd "$(dirname "$0")"
. ./lib.sh

templates=../../sdk/templates
pip_install author-python "$(cat $templates/python/requirements.txt)"
npm_install $templates/js author-js
