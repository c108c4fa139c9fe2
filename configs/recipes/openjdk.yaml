# OpenJDK, measured with its own JMH benchmarks in test/micro. Not run: written from its makefiles.
# The build machines need a boot JDK, and JMH's jars in /opt/jmh (make/devkit/createJMHBundle.sh).
#   culprit bisect jdk-22+20 jdk-22+21 --recipe openjdk.yaml --benchmark '*.StringIndexOf.*'

repo: https://github.com/openjdk/jdk.git
commit_url: https://github.com/openjdk/jdk/commit/
ignore_paths: ["doc/**", "test/jdk/**", "test/hotspot/**", "test/langtools/**"]

build: |
  set -e
  bash configure --with-conf-name=bench --with-jmh=/opt/jmh --with-native-debug-symbols=none \
      --disable-warnings-as-errors
  make CONF=bench jdk-image build-microbenchmark
incremental: true
artifacts: [build/bench/images/jdk, build/bench/images/test/micro]

# JMH's -jvmArgs, -jvmArgsPrepend and -jvmArgsAppend each replace the same part of a benchmark's own
# @Fork, and benchmarks have used all three. The forks inherit this variable instead.
bench_env: {JAVA_TOOL_OPTIONS: -Djava.library.path=build/bench/images/test/micro/native}
bench: [build/bench/images/jdk/bin/java, -jar, build/bench/images/test/micro/benchmarks.jar,
        "{filter}", -f, "1", -rf, json, -rff, results.json]
warmup: 0
results: results.json
format: jmh

# What the JIT inlined, on the culprit and on its parent.
diagnose: |
  JAVA_TOOL_OPTIONS="$JAVA_TOOL_OPTIONS -XX:+UnlockDiagnosticVMOptions \
      -XX:CompileCommand=option,org.openjdk.bench.*::*,PrintInlining" \
  build/bench/images/jdk/bin/java -jar build/bench/images/test/micro/benchmarks.jar \
      "$CULPRIT_FILTER" -f 1 -i 1
