# make fuzz         each target in tests/fuzz for FUZZ_SECONDS, one after the other
# make fuzz-quick   a seeded run of each that takes seconds
# ONLY=wire picks fuzz_wire.c. Both use libFuzzer with ASan and UBSan, and start from
# tests/fuzz/seeds/NAME. An input that fails is left in build/fuzz/found; to see it fail again, give
# it to build/fuzz/tests/fuzz_NAME. Once mended, it belongs among the seeds.

FUZZ_CC ?= clang
FUZZ_SECONDS ?= 600
FUZZ_RUNS ?= 10000
FUZZ_BUILD := build/fuzz
FUZZ_NAMES = $(filter $(ONLY)%,$(patsubst fuzz_%.c,%,$(notdir $(FUZZERS))))

.PHONY: fuzz fuzz-quick fuzz-programs

$(BUILD)/tests/fuzz_%: $(BUILD)/objects/tests/fuzz/fuzz_%.o $(filter-out %/support.a,$(TEST_LIBRARIES))
	@mkdir -p $(@D)
	@echo "  link $@"
	@$(LINK) -fsanitize=fuzzer $^ $(LIBS) -o $@

fuzz-programs:
	@deploy/install-deps build fuzz
	@$(MAKE) --no-print-directory -j$$(nproc) BUILD=$(FUZZ_BUILD) CC='$(FUZZ_CC)' SANITIZE=1 \
	    CFLAGS='-g -fsanitize=fuzzer-no-link' $(addprefix $(FUZZ_BUILD)/tests/fuzz_,$(FUZZ_NAMES))

# $1 is the folder that new inputs are kept in, and $2 says how long to go on.
define fuzz_each
@failed=0; for name in $(FUZZ_NAMES); do \
    log=$(FUZZ_BUILD)/$$name.log; seeds=tests/fuzz/seeds/$$name; \
    mkdir -p $(FUZZ_BUILD)/found $(FUZZ_BUILD)/$1/$$name; \
    if $(FUZZ_BUILD)/tests/fuzz_$$name $2 -timeout=60 -rss_limit_mb=2048 -max_len=16384 \
        -artifact_prefix=$(FUZZ_BUILD)/found/$$name- $(FUZZ_BUILD)/$1/$$name \
        $$(test -d $$seeds && echo $$seeds/) >$$log 2>&1; \
    then echo "fuzz_$$name: $$(tail -n 1 $$log)"; \
    else echo "fuzz_$$name FAILED:"; tail -n 40 $$log; failed=1; fi; \
done; exit $$failed
endef

fuzz: fuzz-programs
	$(call fuzz_each,corpus,-max_total_time=$(FUZZ_SECONDS))

fuzz-quick: fuzz-programs
	@rm -rf $(FUZZ_BUILD)/quick
	$(call fuzz_each,quick,-seed=1 -runs=$(FUZZ_RUNS))
