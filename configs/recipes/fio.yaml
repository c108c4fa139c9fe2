# fio, on a file in the launch's folder. To measure a file system or a driver, have `bench` mount or
# load the one that this commit built first.

bench: [fio, --name=random, --rw=randrw, --size=64m, --runtime=5, --time_based, --group_reporting]
format: pattern
# Each job is a benchmark, and a bisect follows its first metric. Its figures are on the indented
# lines below its name.
pattern:
  - match: '^(?<name>\S+): \(groupid=.*\n(?: .*\n)*? +(?<metric>read) ?: .*?(?i:iops)=(?<value>[^, ]+)'
    unit: IOPS
  - match: '^(?<name>\S+): \(groupid=.*\n(?: .*\n)*? +(?<metric>write) ?: .*?(?i:iops)=(?<value>[^, ]+)'
    unit: IOPS
  - match: '^(?<name>\S+): \(groupid=.*\n(?: .*\n)*? +lat \((?<unit>\w+)\): min=.*avg= *(?<value>[^,]+)'
    metric: latency   # Of its reads, or of its writes if it has no reads.
