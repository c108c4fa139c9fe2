.PHONY: sim-leases sim-fairness test-slurm

sim-leases sim-fairness: sim-%: $(BUILD)/tests/sim_%
	@$<

# Needs root, for namespaces and Slurm's daemons.
test-slurm: all
	@deploy/install-deps slurm
	@PATH="$(abspath $(BUILD)):$$PATH" tests/server/slurm/cluster "$(abspath tests/server/slurm/scenarios)"
