# Templates, styles and scripts are compiled in, so that the program needs no files beside it.
ASSET_FOLDERS := $(sort $(shell find coordinator -type d -name assets))
ASSETS := $(sort $(wildcard $(addsuffix /*,$(ASSET_FOLDERS))))

$(BUILD)/objects/coordinator.a: $(BUILD)/objects/embedded.o

$(BUILD)/objects/embedded.o: deploy/embed coordinator/report/assets.h $(ASSET_FOLDERS) $(ASSETS) \
        | build-deps
	@mkdir -p $(@D)
	@echo "  embed $(ASSET_FOLDERS)"
	@deploy/embed $(ASSETS) >$(@:.o=.c)
	@$(COMPILE) -c $(@:.o=.c) -o $@
