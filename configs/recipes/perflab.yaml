# A scenario that reports through dotnet/performance's Reporting library, such as its start-up and
# size tools. Not run: written from that library's source.

build: [dotnet, publish, -c, Release, -o, published]
# Your script around the tool. It must leave the report in the working folder.
bench: [./scenario.sh, published]
bench_env:
  PERFLAB_INLAB: "1"   # No report is written without these two.
  PERFLAB_BUILDTIMESTAMP: "2020-01-01T00:00:00Z"
results: "*perf-lab-report.json"
format: perflab
