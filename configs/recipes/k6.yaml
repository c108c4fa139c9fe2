# An HTTP server under k6. Each launch starts the server that this commit built, and ends it. Give
# the script a threshold on http_req_failed, so that a launch with errors fails.

build: make
bench: |
  ./server --port 8080 >&2 &
  trap 'kill $!' EXIT
  curl --silent --fail --retry 20 --retry-connrefused --retry-delay 1 http://127.0.0.1:8080/ >&2 &&
  k6 run --quiet --no-usage-report --vus 8 --duration 5s load.js
format: pattern
# Each of k6's trends, your own too, is a benchmark, and a bisect follows its mean.
pattern:
  - {match: '^[ ✓✗]*(?<name>\w+)\.+: avg=(?<value>\S+)'}
  - {match: '^[ ✓✗]*(?<name>\w+)\.+: avg=.* p\(95\)=(?<value>\S+)', metric: p95}
  - match: '^[ ✓✗]*(?<name>http_reqs|iterations)\.+: \d+\s+(?<value>\S+)/s'
    metric: throughput
    unit: ops/s
