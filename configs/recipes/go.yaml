# The benchmarks of one Go package. Needs Go 1.18 or later.

# With these flags, commits that do not change the package give the same bytes.
build: [go, test, -c, -trimpath, -buildvcs=false, -o, bench.test, .]
artifacts: [bench.test]   # Add testdata if the benchmarks read it.
bench: [./bench.test, -test.run=^$, "-test.bench={filter}", -test.benchtime=200ms, -test.benchmem]
format: go

# For all packages, leave out `build` and `artifacts`, and use:
# bench: [go, test, -run=^$, "-bench={filter}", -benchmem, ./...]
