"""Reads the summary of MapLibre's render tests from standard input, and fails unless 80% agree."""

import json
import sys

summary = json.load(sys.stdin)
cases = summary["cases"]
agreeing = summary["run"] - len(summary["differs"])
print(*summary["differs"], sep="\n")
print(f"{agreeing} of {cases} cases agree, and those above differ")
sys.exit(cases == 0 or agreeing < 0.8 * cases)
