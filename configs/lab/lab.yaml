# A lab with two teams and four pools. To start from it, run `culprit lab init DIR`, copy this folder
# over DIR, edit, and run `culprit lab check DIR`. docs/settings.md lists every key.

listen: tcp://0.0.0.0:7700
address: tcp://lab.example.com:7700 # What key files dial.
http: 127.0.0.1:8080                # Behind a reverse proxy that adds TLS.
web:
  url: https://lab.example.com/

cache_size: 200GiB
retention: 180d

teams:
  compiler:
    share: 3       # Three quarters of a pool while both teams want it; all of it otherwise.
    own_code: true # May send its own commands and unpushed commits.
  libraries:
    share: 1
    max_jobs: 50
    pools: [linux-x64, windows-x64]

pools:
  linux-x64:
    require: {os: linux, arch: x64, features: [avx2]}
  windows-x64:
    require: {os: windows}
  arm64:
    require: {arch: arm64}
  cluster: # Its agents are started when work waits.
    slurm: {max_agents: 8, partition: bench, time_limit: 4h}

# The first route that matches an alert takes it.
alerts:
  - match: {repo: example/widget, arch: arm64}
    project: widget
    pool: arm64
    team: compiler
  - match: {repo: example/widget}
    project: widget
    pool: linux-x64
    team: libraries
