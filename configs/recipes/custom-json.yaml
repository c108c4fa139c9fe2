# A script that writes github-action-benchmark's custom format:
#   [{"name": "parse", "unit": "ms", "value": 12.5}]

build: make
bench: ./bench.sh > results.json
results: results.json
format: custom-json
# Times are better lower and rates higher. For the action's customBiggerIsBetter:
# better: higher
