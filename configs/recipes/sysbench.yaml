# sysbench, here on the CPU. To measure a database, have `bench` start the server that this commit
# built and run an oltp_* script on it. The patterns are the same.

bench: [sysbench, cpu, --time=5, run]
format: pattern
# A benchmark's first metric is the one that a bisect follows. sysbench runs for a fixed time, so
# its `total time` says nothing.
pattern:
  # The cpu, memory, fileio and oltp_* tests each print their rate in their own way.
  - match: '^\s*(?:events per second|events/s \(eps\)):\s+(?<value>\S+)'
    name: sysbench
    metric: throughput
    unit: events/s
  - match: '^\s*(?:Total operations|Operations performed|transactions):\s+\d+\s+\(\s*(?<value>(?!0\.00 )[\d.]+) '
    name: sysbench
    metric: throughput
    unit: events/s
  - match: '^\s*(?<metric>reads|writes|fsyncs)/s:\s+(?<value>(?!0\.00$)\S+)'
    name: sysbench
    unit: ops/s
  - {match: '^\s*avg:\s+(?<value>\S+)', name: sysbench, metric: latency, unit: ms}
  - {match: '^\s*95th percentile:\s+(?<value>\S+)', name: sysbench, metric: p95, unit: ms}
