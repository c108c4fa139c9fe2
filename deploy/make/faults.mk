# make test-faults    partitions, slow links and full disks; needs root, for namespaces
# make soak           a busy lab for MINUTES=30, which must not grow

.PHONY: test-faults soak
test-faults:
	@deploy/install-deps faults
	@TEST_JOBS=1 $(MAKE) --no-print-directory test ONLY=tests/privileged

soak: all
	@tests/soak/run $(BUILD) $(MINUTES)
