#!/usr/bin/env bash
# openssl makes the test servers' certificates. ffmpeg makes test pictures and stands in for a camera.
set -euo pipefail
source "$(dirname "$0")/lib.sh"

need_apt openssl openssl
need_apt ffmpeg ffmpeg
