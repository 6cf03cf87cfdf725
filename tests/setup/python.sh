#!/usr/bin/env bash
# A real package for run_python to import.
set -euo pipefail
source "$(dirname "$0")/lib.sh"

into=$TOOLYARD_TEST_TOOLS/python-packages
[ -d "$into/openpyxl" ] || python3 -m pip install -q --target "$into" openpyxl==3.1.5
