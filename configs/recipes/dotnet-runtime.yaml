# dotnet/runtime, measured with the microbenchmarks of dotnet/performance.
# Not run with .NET: written from the sources and workflow documents of both repositories.
# The measuring machines need curl, or on Windows PowerShell 7.3 or later; `setup` fetches the SDK.
#   culprit bisect BASELINE COMPARE --recipe dotnet-runtime.yaml --benchmark 'System.Linq.*'

repo: https://github.com/dotnet/runtime.git
commit_url: https://github.com/dotnet/runtime/commit/
ignore_paths: ["docs/**", "src/tests/**", "src/mono/**", "src/libraries/*/tests/**"]

# `main` builds for .NET 8 and later. For an older range, give a --harness-rev of its time.
harness:
  repo: https://github.com/dotnet/performance.git
  rev: main   # Pinned when the job is submitted, so every commit meets the same benchmarks.

# corerun and the libraries, and in `runtime/framework` the framework that the commit builds, such
# as net10.0. So each alert is measured for the framework of its own commits.
artifacts: [runtime]
warmup: 0
results: bdn/results/*-report-full.json
format: benchmarkdotnet

# Cross builds: these pools measure, and x64 machines build for them. ROOTFS_DIR is made by the
# runtime's eng/common/cross/build-rootfs.sh, and .NET's cross-build images have one at this path.
pools:
  linux-arm64:
    build_pool: linux-x64
    env: {CROSS_FLAGS: --arch arm64 --cross, ROOTFS_DIR: /crossrootfs/arm64}
  windows-arm64:
    build_pool: windows-x64
    env: {CROSS_FLAGS: -arch arm64}

# `setup` installs the SDK that the harness's global.json names, which is often a preview. It adds
# the released runtimes, because BenchmarkDotNet builds for the one that it is itself running on.
# BenchmarkDotNet looks for its project from the current folder, so launches go to the harness's.
linux:
  harness:
    setup: |
      set -e
      curl -fsSL https://dot.net/v1/dotnet-install.sh -o dotnet-install.sh
      bash dotnet-install.sh --install-dir .dotnet --jsonfile global.json
      for major in $(seq 8 $(($(.dotnet/dotnet --version | cut -d. -f1) - 1))); do
          bash dotnet-install.sh --install-dir .dotnet --runtime dotnet --channel "$major.0"
      done
  build: |
    set -e
    ./build.sh clr+libs -c Release $CROSS_FLAGS
    cp -RL artifacts/bin/testhost/*/shared/Microsoft.NETCore.App/* runtime
    ls artifacts/bin/testhost | cut -d- -f1 > runtime/framework
  bench: |
    set -ef
    here=$PWD framework=$(cat runtime/framework) IFS='
    '
    export DOTNET_ROOT="$CULPRIT_HARNESS/.dotnet" PERFLAB_TARGET_FRAMEWORKS="$framework"
    export PATH="$DOTNET_ROOT:$PATH"
    cd "$CULPRIT_HARNESS/src/benchmarks/micro"
    dotnet run -c Release -f "$framework" -- --filter ${CULPRIT_FILTERS:-$CULPRIT_FILTER} \
        --coreRun "$here/runtime/corerun" --artifacts "$here/bdn"
  # The JIT's listing, on the culprit and on its parent.
  diagnose: |
    set -ef
    here=$PWD framework=$(cat runtime/framework) IFS='
    '
    export DOTNET_ROOT="$CULPRIT_HARNESS/.dotnet" PERFLAB_TARGET_FRAMEWORKS="$framework"
    export PATH="$DOTNET_ROOT:$PATH"
    cd "$CULPRIT_HARNESS/src/benchmarks/micro"
    dotnet run -c Release -f "$framework" -- --filter ${CULPRIT_FILTERS:-$CULPRIT_FILTER} \
        --coreRun "$here/runtime/corerun" --artifacts "$here/listing" --disasm > /dev/null
    set +f
    cat "$here"/listing/results/*-asm.md

windows:
  harness:
    setup:
      - pwsh
      - -NoProfile
      - -Command
      - >-
        $ErrorActionPreference = 'Stop';
        Invoke-WebRequest https://dot.net/v1/dotnet-install.ps1 -OutFile dotnet-install.ps1;
        ./dotnet-install.ps1 -InstallDir .dotnet -JSonFile global.json;
        $newest = [int](./.dotnet/dotnet --version).Split('.')[0];
        for ($major = 8; $major -lt $newest; $major++)
        { ./dotnet-install.ps1 -InstallDir .dotnet -Runtime dotnet -Channel "$major.0" }
  build:
    - pwsh
    - -NoProfile
    - -Command
    - >-
      ./build.cmd clr+libs -c Release (-split $env:CROSS_FLAGS); if ($LASTEXITCODE) { exit 1 };
      Copy-Item -Recurse (Get-Item artifacts/bin/testhost/*/shared/Microsoft.NETCore.App/*) runtime;
      Set-Content runtime/framework (Get-Item artifacts/bin/testhost/*).Name.Split('-')[0]
  bench:
    - pwsh
    - -NoProfile
    - -Command
    - >-
      $here = $PWD; $env:PERFLAB_TARGET_FRAMEWORKS = Get-Content runtime/framework;
      $env:DOTNET_ROOT = Join-Path $env:CULPRIT_HARNESS .dotnet;
      $env:PATH = $env:DOTNET_ROOT + ';' + $env:PATH;
      Set-Location $env:CULPRIT_HARNESS/src/benchmarks/micro;
      dotnet run -c Release -f $env:PERFLAB_TARGET_FRAMEWORKS --
      --filter (($env:CULPRIT_FILTERS ?? $env:CULPRIT_FILTER) -split '\n')
      --coreRun $here/runtime/corerun.exe --artifacts $here/bdn; exit $LASTEXITCODE
