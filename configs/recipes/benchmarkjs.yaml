# Benchmark.js, in a script that prints each result:
#   suite.on('cycle', event => console.log(String(event.target))).run()
# To run only what is wanted, add a benchmark if `new RegExp(process.env.CULPRIT_FILTER)` matches
# its name.

build: [npm, ci]
bench: [node, bench.js]
format: benchmarkjs
