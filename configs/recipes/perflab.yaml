# The size of a published application, by the SizeOnDisk tool of dotnet/performance. Its other tools
# report alike. Not run: written from their source. The bench machines need the SDK that the
# harness's global.json names; to use an older one, pin `rev` to a commit of its time.

build: [dotnet, publish, -c, Release, -o, published]
artifacts: [published]
harness:
  repo: https://github.com/dotnet/performance.git
  rev: main
  setup: [dotnet, publish, src/tools/ScenarioMeasurement/SizeOnDisk/SizeOnDisk.csproj,
          -c, Release, -o, size-on-disk]

bench: [dotnet, "{harness}/size-on-disk/SizeOnDisk.dll", --scenario-name, published-size,
        --dirs, published, --report-json-path, perf-lab-report.json]
bench_env:
  PERFLAB_INLAB: "1"   # No report is written without these two.
  PERFLAB_BUILDTIMESTAMP: "2020-01-01T00:00:00Z"
warmup: 0
results: perf-lab-report.json
format: perflab
