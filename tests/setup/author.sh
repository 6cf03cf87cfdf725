#!/usr/bin/env bash
# The compilers for Python and JavaScript plugins, in the versions that new projects ask for.
set -euo pipefail
cd "$(dirname "$0")"
. ./lib.sh

templates=../../sdk/templates
# shellcheck disable=SC2046  # A word for each package.
pip_install author-python $(sort -u {$templates/python,../../examples/python,../fixtures/python}/requirements.txt)
# The example has all that the templates have, and a package.
npm_install ../../examples/typescript author-js
