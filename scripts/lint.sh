#!/bin/sh
# Runs every check, so that one run shows all there is to fix.
status=0
eslint --max-warnings 0 . || status=1
tsc || status=1
node scripts/import-circles.js || status=1
prettier --check --log-level warn . || status=1
find . \( -name node_modules -o -name .git \) -prune -o -type f \( -name '*.sh' -o -path './.ci/*' \) \
  -exec shellcheck --shell=sh {} + || status=1
exit "$status"
