.PHONY: sim-compare

# False alarms and power of `culprit compare`; TRIALS=100 is quicker.
sim-compare: $(BUILD)/tests/sim_compare
	@$< $(TRIALS)
