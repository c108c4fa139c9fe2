# Google Benchmark, built with CMake as the target `bench`.

# Launches cannot reach the checkout, so shared libraries must be found from the program's folder.
build: >-
  cmake -S . -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_BUILD_RPATH_USE_ORIGIN=ON &&
  cmake --build build --target bench --parallel
artifacts: [build/bench]   # Add the project's shared libraries and data files.

# Repetitions are not needed: Culprit repeats whole launches.
bench: [build/bench, "--benchmark_filter={filter}", --benchmark_out=results.json]
results: results.json
format: google-benchmark
