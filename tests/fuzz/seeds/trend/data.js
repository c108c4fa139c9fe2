window.BENCHMARK_DATA = {"entries": {"B": [{"commit": {"id": "a"}, "tool": "go", "benches": [{"name": "p", "value": 1, "unit": "ns/op"}]}]}}
