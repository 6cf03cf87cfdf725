#!/usr/bin/env bash
# What builds and checks the Python package, and the frameworks that it has adapters for.
set -euo pipefail
source "$(dirname "$0")/lib.sh"

pip_install python maturin==1.16.0 mypy==2.5.0 pytest==9.2.0 \
    langchain==1.7.1 openai-agents==0.28.0 pydantic-ai-slim==2.82.0
