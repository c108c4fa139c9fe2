.PHONY: sim-search

# Scores the search on simulated regressions; TRIALS, SEED and SCENARIOS='clear noisy' vary it.
sim-search: $(BUILD)/tests/sim_search
	@$< $(or $(TRIALS),100) $(or $(SEED),0) $(SCENARIOS)
