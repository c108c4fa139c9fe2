# A script that uses pyperf's Runner.

# One worker a launch: Culprit repeats launches, taking turns between the builds. pyperf will not
# write over a file, and Culprit removes the one that it has read.
bench: [python3, bench.py, --processes, "1", --quiet, --output, pyperf.json]
warmup: 0   # pyperf warms up each worker itself.
results: pyperf.json
format: pyperf
