# Your own script, which prints one result a line:
#   parse: 12.5 ms
#   parse: 4096 bytes
#   serve: 9100 requests/s
#   serve: 3.2 ms metric=p99
# For the report of a tool such as wrk or sysbench, see the format `pattern`, as in wrk.yaml.

build: make
# CULPRIT_BENCHMARKS names the benchmarks that are still wanted, one a line, or is empty for all.
# A script that skips the others saves time.
bench: [./bench.sh]
format: lines

# For a script that old commits lack, or have in another version:
# with: [bench.sh]
