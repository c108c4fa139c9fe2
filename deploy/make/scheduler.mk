.PHONY: sim-leases sim-fairness

sim-leases sim-fairness: sim-%: $(BUILD)/tests/sim_%
	@$<
