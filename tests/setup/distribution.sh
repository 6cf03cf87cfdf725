#!/usr/bin/env bash
# The OCI registry that the tests push to and pull from.
set -euo pipefail
source "$(dirname "$0")/lib.sh"

need_apt docker-registry docker-registry
