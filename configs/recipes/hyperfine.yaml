# hyperfine, for a command that needs its --prepare, --parameter-scan or the like.
# For one plain command, wall.yaml is quicker.

build: make
artifacts: [program]
# A few runs are enough: Culprit repeats whole launches.
bench: [hyperfine, --shell=none, --warmup=1, --runs=3, --export-json=results.json, ./program]
results: results.json
format: hyperfine
