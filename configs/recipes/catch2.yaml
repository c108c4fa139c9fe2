# Catch2's BENCHMARKs, in a CMake target named `bench`. Version 2 needs
# CATCH_CONFIG_ENABLE_BENCHMARKING.

build: cmake -B out -DCMAKE_BUILD_TYPE=Release && cmake --build out --target bench
artifacts: [out/bench]
# Catch2 chooses test cases, not benchmarks. To run fewer, add their names or tags, as "[!benchmark]".
bench: [out/bench, --benchmark-samples, "20", --reporter, xml, --out, catch2.xml]
results: catch2.xml
format: catch2
