# BenchmarkDotNet, in a project `Benchmarks` whose Main gives its arguments to BenchmarkSwitcher.
# Not run: written from BenchmarkDotNet's source and documentation.

build: [dotnet, build, Benchmarks, -c, Release]
# No `artifacts`: BenchmarkDotNet builds a program of its own from the project.

# After --filter, {filter} becomes a glob for each benchmark, so that one start runs them all.
bench: [dotnet, run, --project, Benchmarks, -c, Release, --no-build, --,
        --filter, "{filter}", --exporters, json, --memory, --job, short]
warmup: 0
results: BenchmarkDotNet.Artifacts/results/*.json
format: benchmarkdotnet
