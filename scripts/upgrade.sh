#!/usr/bin/env bash
# Builds the last release, or the commit that is named, and runs it side by side with this checkout.
set -euo pipefail
RELEASE=$(mktemp --directory)
export RELEASE
trap 'rm -rf "$RELEASE"' EXIT
git archive "${1:-38f3a75}" | tar --extract --directory "$RELEASE"
(cd "$RELEASE" && npm ci --include=dev --ignore-scripts --no-audit --no-fund && npm run build)
npm run test:postgres -- test/fleet/upgrade
