# make test-faults    partitions, slow links and full disks; needs root, for namespaces

.PHONY: test-faults
test-faults:
	@deploy/install-deps faults
	@$(MAKE) --no-print-directory test ONLY=tests/privileged
