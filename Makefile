# make            the two programs, in build/
# make test       Check suites and end-to-end tests (SANITIZE=1: under ASan and UBSan)
# make golden     record the outputs in tests/golden again, after an intended change
# make demo       plant a slowdown in a generated project and find it
# make bench      speed and memory against their targets
# make lint       every linter (FILES='...' for some C files only); make format
# make install    PREFIX=/usr/local DESTDIR=
# deploy/make/ adds the targets that need more than the compiler.

PREFIX ?= /usr/local
BUILD ?= build$(if $(SANITIZE),/sanitize)
CFLAGS ?= -O2 -g
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

# msgpack-c changed its pkg-config name in 6.0.
MSGPACK = $(shell pkg-config --exists msgpack-c && echo msgpack-c || echo msgpack)
AGENT_PACKAGES = libzmq $(MSGPACK) libsodium libgit2 libuv libarchive jansson
PACKAGES = $(AGENT_PACKAGES) sqlite3 yaml-0.1 libcmark-gfm libmicrohttpd libcurl libpcre2-8 expat libcrypto

# Asked when first used, which is after the packages have been installed.
once = $(if $($1),,$(eval $1 := $$(shell pkg-config $2)))$($1)
PACKAGE_FLAGS = $(call once,FOUND_FLAGS,--cflags $(PACKAGES) check)
AGENT_LIBS = $(call once,FOUND_AGENT_LIBS,--libs $(AGENT_PACKAGES)) -lm -pthread
LIBS = -lcsv -lcmark-gfm-extensions $(call once,FOUND_LIBS,--libs $(PACKAGES)) -lm -pthread
CHECK_LIBS = $(call once,FOUND_CHECK_LIBS,--libs check)

LANGUAGE := -std=c11 -D_GNU_SOURCE -I. -Wall -Wextra -Wshadow -Wformat=2 -Wno-format-nonliteral \
    -Wstrict-prototypes -Wmissing-prototypes
COMPILE = $(CC) $(LANGUAGE) $(if $(WERROR),-Werror) $(PACKAGE_FLAGS) $(CPPFLAGS) $(CFLAGS) \
    $(if $(SANITIZE),$(SANITIZERS) -O1)
LINK = $(CC) $(CFLAGS) $(if $(SANITIZE),$(SANITIZERS)) $(LDFLAGS) -Wl,--as-needed

sources = $(sort $(shell find $1 -name '*.c' ! -name '*_win32.c' ! -path '*/fixtures/*'))
objects = $(patsubst %.c,$(BUILD)/objects/%.o,$1)

COMMON := $(call sources,common)
COORDINATOR := $(filter-out coordinator/main.c,$(call sources,coordinator))
AGENT := $(filter-out agent/main.c,$(call sources,agent))
TEST_SOURCES := $(filter-out tests/demo/%,$(call sources,tests))
named = $(foreach file,$(TEST_SOURCES),$(if $(filter $1,$(notdir $(file))),$(file)))
SUITES := $(call named,test_%.c run.c)
TOOLS := $(call named,sim_%.c bench_%.c)
FUZZERS := $(call named,fuzz_%.c)
SUPPORT := $(filter-out $(SUITES) $(TOOLS) $(FUZZERS),$(TEST_SOURCES))

PROGRAMS := $(if $(wildcard coordinator/main.c),$(BUILD)/culprit) $(if $(wildcard agent/main.c),$(BUILD)/culprit-agent)
BENCHMARKS := $(patsubst tests/bench/%.c,$(BUILD)/tests/%,$(filter tests/bench/%,$(TOOLS)))
TEST_LIBRARIES := $(addprefix $(BUILD)/objects/,support.a coordinator.a agent.a common.a)

.PHONY: all programs-and-tests test golden bench install uninstall clean build-deps test-deps profile-deps
# A built-in rule would try to make the folder `assets` from assets.c.
.SUFFIXES:
.SECONDARY:
.DELETE_ON_ERROR:

all: $(PROGRAMS)

build-deps test-deps profile-deps:
	@deploy/install-deps $(@:-deps=)

$(BUILD)/objects/%.o: %.c | build-deps
	@mkdir -p $(@D)
	@echo "  cc $<"
	@$(COMPILE) -MMD -MP -c $< -o $@

# A suite is a list of assertions, which takes longer to optimize than to run.
$(call objects,$(SUITES)): COMPILE += -O0

$(BUILD)/objects/common.a: $(call objects,$(COMMON))
$(BUILD)/objects/coordinator.a: $(call objects,$(COORDINATOR))
$(BUILD)/objects/agent.a: $(call objects,$(AGENT))
$(BUILD)/objects/support.a: $(call objects,$(SUPPORT))
$(BUILD)/objects/%.a:
	@mkdir -p $(@D) && rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/culprit: $(addprefix $(BUILD)/objects/,coordinator/main.o coordinator.a common.a)
	@echo "  link $@"
	@$(LINK) $^ $(LIBS) -o $@

$(BUILD)/culprit-agent: $(addprefix $(BUILD)/objects/,agent/main.o agent.a common.a)
	@echo "  link $@"
	@$(LINK) $^ $(AGENT_LIBS) -o $@

define LINK_TEST
@mkdir -p $(@D)
@echo "  link $@"
@$(LINK) $^ $(LIBS) $(CHECK_LIBS) -o $@
endef

$(BUILD)/tests/run: $(call objects,$(SUITES)) $(TEST_LIBRARIES)
	$(LINK_TEST)
$(BUILD)/tests/sim_%: $(BUILD)/objects/tests/sim/sim_%.o $(TEST_LIBRARIES)
	$(LINK_TEST)
$(BUILD)/tests/bench_%: $(BUILD)/objects/tests/bench/bench_%.o $(TEST_LIBRARIES)
	$(LINK_TEST)

programs-and-tests: all $(BUILD)/tests/run

# ONLY=tests/lab runs the suites whose path starts so. TEST_JOBS=1 runs one test at a time.
test: test-deps
	@$(MAKE) --no-print-directory -j$$(nproc) programs-and-tests
	@$(BUILD)/tests/run $(ONLY)

golden:
	@GOLDEN_RECORD=1 $(MAKE) --no-print-directory test ONLY=$(or $(ONLY),tests/golden)

# ONLY=launch runs bench_launch alone.
bench: test-deps
	@$(MAKE) --no-print-directory -j$$(nproc) all $(BENCHMARKS)
	@missed=0; for one in $(filter $(BUILD)/tests/bench_$(ONLY)%,$(BENCHMARKS)); do \
	    $$one || missed=1; done; exit $$missed

install: all $(if $(DESTDIR),,profile-deps)
	install -D -m 755 -t "$(DESTDIR)$(PREFIX)/bin" $(PROGRAMS)

uninstall:
	rm -f "$(DESTDIR)$(PREFIX)/bin/culprit" "$(DESTDIR)$(PREFIX)/bin/culprit-agent"

clean:
	rm -rf build

include $(wildcard deploy/make/*.mk)
-include $(patsubst %.o,%.d,$(call objects,$(call sources,common coordinator agent tests)))
