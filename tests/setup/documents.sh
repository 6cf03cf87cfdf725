#!/usr/bin/env bash
# LibreOffice writes the documents that read_document is tested with.
set -euo pipefail
source "$(dirname "$0")/lib.sh"

need_apt lowriter libreoffice-writer
need_apt localc libreoffice-calc
need_apt loimpress libreoffice-impress
