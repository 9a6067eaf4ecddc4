#!/bin/sh
# Submit a file, wait for its job, and download the bad boards as CSV.
set -eu
gateway=${SUDOKUQ_GATEWAY:-http://127.0.0.1:8000}
call() { curl -sS --fail-with-body -H "Authorization: Bearer ${SUDOKUQ_API_TOKEN:-}" "$@"; }

job=$(call --data-binary "@$(dirname "$0")/boards.txt" -o /dev/null -w '%header{location}' "$gateway/v1/jobs")
call "$gateway$job?wait=30"
echo
call -H 'Accept: text/csv' "$gateway$job/verdicts?only=invalid,malformed,unchecked"
