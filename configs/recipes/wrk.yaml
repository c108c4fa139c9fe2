# An HTTP server under wrk. Each launch starts the server that this commit built, and ends it.

build: make
bench: |
  ./server --port 8080 >&2 &
  trap 'kill $!' EXIT
  curl --silent --fail --retry 20 --retry-connrefused --retry-delay 1 http://127.0.0.1:8080/ >&2 &&
  wrk --threads 2 --connections 16 --duration 5s --latency http://127.0.0.1:8080/ > wrk.txt &&
  ! grep Non-2xx wrk.txt   # Errors are often faster than answers.
results: wrk.txt
format: pattern
# A benchmark's first metric is the one that a bisect follows.
pattern:
  - {match: '^\s*Requests/sec:\s+(?<value>\S+)', name: http, metric: throughput, unit: requests/s}
  - {match: '^\s+Latency\s+(?<value>\d\S*)', name: http, metric: latency}
  - {match: '^\s+99%\s+(?<value>\S+)', name: http, metric: p99}
