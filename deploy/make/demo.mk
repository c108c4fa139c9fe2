.PHONY: demo

demo: build-deps profile-deps
	@$(MAKE) --no-print-directory -j$$(nproc) all
	@tests/demo/run $(BUILD)/culprit $(BUILD)/demo
