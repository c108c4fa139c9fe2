# dotnet/runtime, measured with the microbenchmarks of dotnet/performance.
# Not run: written from that repository's docs/benchmarking-workflow-dotnet-runtime.md.
# The measuring machines need the SDK that FRAMEWORK names, and on Windows PowerShell 7.3 or later.
#   culprit bisect BASELINE COMPARE --recipe dotnet-runtime.yaml --benchmark 'System.Linq.*'

repo: https://github.com/dotnet/runtime.git
commit_url: https://github.com/dotnet/runtime/commit/
ignore_paths: ["docs/**", "src/tests/**", "src/mono/**", "src/libraries/*/tests/**"]
env: {FRAMEWORK: net10.0}

harness:
  repo: https://github.com/dotnet/performance.git
  rev: main   # Pinned when the job is submitted, so every commit meets the same benchmarks.

artifacts: [runtime]   # corerun and the libraries, from a path that holds the version.
warmup: 0
results: bdn/results/*-report-full.json
format: benchmarkdotnet

# BenchmarkDotNet looks for its project from the current folder, so launches go to the harness's.
linux:
  harness:
    setup: dotnet build src/benchmarks/micro/MicroBenchmarks.csproj -c Release -f "$FRAMEWORK"
  build: |
    set -e
    ./build.sh clr+libs -c Release
    cp -RL artifacts/bin/testhost/*/shared/Microsoft.NETCore.App/* runtime
  bench: |
    here=$PWD
    cd "$CULPRIT_HARNESS/src/benchmarks/micro" &&
    dotnet run -c Release -f "$FRAMEWORK" --no-build -- --filter "$CULPRIT_FILTER" \
        --coreRun "$here/runtime/corerun" --artifacts "$here/bdn"
  # The JIT's listing, on the culprit and on its parent.
  diagnose: |
    here=$PWD
    cd "$CULPRIT_HARNESS/src/benchmarks/micro" &&
    dotnet run -c Release -f "$FRAMEWORK" --no-build -- --filter "$CULPRIT_FILTER" \
        --coreRun "$here/runtime/corerun" --artifacts "$here/listing" --disasm > /dev/null &&
    cat "$here"/listing/results/*-asm.md

windows:
  harness:
    setup: dotnet build src\benchmarks\micro\MicroBenchmarks.csproj -c Release -f %FRAMEWORK%
  build:
    - pwsh
    - -NoProfile
    - -Command
    - >-
      ./build.cmd clr+libs -c Release; if ($LASTEXITCODE) { exit 1 };
      Copy-Item -Recurse (Get-Item artifacts/bin/testhost/*/shared/Microsoft.NETCore.App/*) runtime
  bench:
    - pwsh
    - -NoProfile
    - -Command
    - >-
      $here = $PWD; Set-Location $env:CULPRIT_HARNESS/src/benchmarks/micro;
      dotnet run -c Release -f $env:FRAMEWORK --no-build -- --filter $env:CULPRIT_FILTER
      --coreRun $here/runtime/corerun.exe --artifacts $here/bdn; exit $LASTEXITCODE
