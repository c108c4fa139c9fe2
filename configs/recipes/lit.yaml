# A suite that LLVM's lit runs from the folder `suite`. A test's `exec_time` is its time; one that
# reports no metrics is timed by lit.

build: make
# One worker, so that tests do not disturb each other. lit exits with 1 when any test fails; with
# --ignore-fail, only that test's row is lost.
bench: [lit, --workers=1, --ignore-fail, "--filter={filter}", --output=results.json, suite]
results: results.json
format: lit

# llvm-test-suite writes absolute paths into its tests, so configure and build it in the working
# folder of the launches, with the compiler that `build` made:
# harness: {repo: "https://github.com/llvm/llvm-test-suite.git", rev: main}
# bench: |
#   test -d suite || cmake -S "$CULPRIT_HARNESS" -B suite -G Ninja \
#       -C "$CULPRIT_HARNESS/cmake/caches/O3.cmake" -DCMAKE_C_COMPILER="$PWD/build/bin/clang"
#   ninja -C suite && lit -j 1 --ignore-fail --filter "$CULPRIT_FILTER" -o results.json suite
