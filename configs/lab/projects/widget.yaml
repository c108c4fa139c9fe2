# The project `widget`: culprit bisect v1.0 main --lab me.key --project widget --pool linux-x64
repo: https://example.com/widget.git
refs: [refs/heads/main, refs/heads/release/*, refs/tags/*] # Users can name only what these reach.

build: cmake -B out -DCMAKE_BUILD_TYPE=Release && cmake --build out --config Release --parallel
artifacts: [out/bench]
bench: [out/bench, --benchmark_format=json, "--benchmark_filter={filter}"]
format: google-benchmark
bench_timeout: 10m
ignore_paths: [docs/**, "*.md"]

windows:
  artifacts: [out/Release/bench.exe]
  bench: [out/Release/bench.exe, --benchmark_format=json, "--benchmark_filter={filter}"]

pools:
  arm64: # Small boards: build on a fast machine, and only measure here.
    build_pool: linux-x64
    build: cmake -B out -DCMAKE_BUILD_TYPE=Release --toolchain arm64.cmake && cmake --build out --parallel
