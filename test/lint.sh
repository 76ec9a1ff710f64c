#!/usr/bin/env bash
# Style, types and the layers of imports.
set -euo pipefail
cd "$(dirname "$0")/.."
unset PYTHONPATH
.venv/bin/ruff check .
.venv/bin/ruff format --check .
.venv/bin/mypy
.venv/bin/lint-imports --no-logo
