.PHONY: sim-search sim-tracking simlab planted

# Scores the search on simulated regressions; TRIALS, SEED and SCENARIOS='clear noisy' vary it.
sim-search: $(BUILD)/tests/sim_search
	@$< $(or $(TRIALS),100) $(or $(SEED),0) $(SCENARIOS)

sim-tracking: $(BUILD)/tests/sim_tracking
	@$< $(or $(SEEDS),3)

# The whole program on simulated builds and launches, beside models of Pinpoint and git bisect.
simlab: all
	@tests/simlab/simlab --culprit $(BUILD)/culprit --trials $(or $(TRIALS),50) $(SCENARIOS)

# The whole program on a generated C project: the builds that it needs, and what it says of why.
planted: all
	@tests/planted/planted --culprit $(BUILD)/culprit --trials $(or $(TRIALS),3) $(KINDS)
