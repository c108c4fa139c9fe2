# No harness: the agent measures one run of a command.
#   culprit bisect v1.0 main --recipe wall.yaml

build: make
artifacts: [program]   # Commits that leave it unchanged are then known to be innocent.
bench: [./program]     # A list is run without a shell, whose start would be measured too.
format: wall           # Or cpu, memory, or instructions, which has next to no noise.
