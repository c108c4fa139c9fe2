# JMH, in a Maven project made from its archetype.

build: [mvn, --batch-mode, --quiet, package, -DskipTests]
artifacts: [target/benchmarks.jar]

# One fork a launch: Culprit repeats launches, taking turns between the builds.
bench: [java, -jar, target/benchmarks.jar, "{filter}", -f, "1", -wi, "5", -w, 1s, -i, "3", -r, 1s,
        -rf, json, -rff, results.json]
warmup: 0   # JMH warms up each fork itself.
results: results.json
format: jmh
