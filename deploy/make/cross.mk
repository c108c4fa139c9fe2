# make cross            agents for the other platforms, in build/TARGET/; or make cross-TARGET
# make check-cross      only compiles their sources, which needs no cross libraries
# make test-platforms   one lab of a native agent, one under qemu and one under Wine

CROSS_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/culprit-cross
CROSS_TARGETS := linux-arm64 windows-x64 windows-arm64
CROSS_FLAGS = $(LANGUAGE) $(if $(WERROR),-Werror) -O2

LINUX_SOURCES := agent/main.c $(AGENT) $(COMMON)
WINDOWS_SOURCES := $(filter-out %_posix.c,$(LINUX_SOURCES)) $(shell find agent common -name '*_win32.c')
WINDOWS_FLAGS := -D_WIN32_WINNT=0x0a00 -DWIN32_LEAN_AND_MEAN -D_POSIX_THREAD_SAFE_FUNCTIONS \
    -D__USE_MINGW_ANSI_STDIO -DZMQ_STATIC -DSODIUM_STATIC -DLIBARCHIVE_STATIC \
    -include common/system_win32.h
WINDOWS_LIBS := -static -s $(addprefix -l,zmq sodium msgpackc git2 pcre2-8 http_parser uv archive \
    zstd z jansson ws2_32 iphlpapi psapi userenv rpcrt4 crypt32 ole32 bcrypt advapi32 user32 \
    shell32 powrprof)

ARM_ROOT = $(CROSS_CACHE)/linux-arm64
ARM_LIBRARIES = $(ARM_ROOT)/usr/lib/aarch64-linux-gnu

.PHONY: cross cross-deps check-cross test-platforms
.PHONY: $(addprefix cross-,$(CROSS_TARGETS)) $(addprefix libraries-,$(CROSS_TARGETS))

cross: $(addprefix cross-,$(CROSS_TARGETS))
cross-linux-arm64: build/linux-arm64/culprit-agent
cross-windows-x64 cross-windows-arm64: cross-%: build/%/culprit-agent.exe build/%/install-agent.cmd

$(addprefix libraries-,$(CROSS_TARGETS)): libraries-%: | cross-deps
	@deploy/cross/libraries $* "$(CROSS_CACHE)"

cross-deps:
	@deploy/install-deps cross

build/linux-arm64/objects/%.o: %.c | libraries-linux-arm64
	@mkdir -p $(@D)
	@aarch64-linux-gnu-gcc --sysroot="$(ARM_ROOT)" $(CROSS_FLAGS) -MMD -MP -c $< -o $@

build/linux-arm64/culprit-agent: $(LINUX_SOURCES:%.c=build/linux-arm64/objects/%.o)
	@echo "  link $@"
	@aarch64-linux-gnu-gcc --sysroot="$(ARM_ROOT)" $^ -L"$(ARM_LIBRARIES)" \
	    -Wl,-rpath-link,"$(ARM_LIBRARIES):$(ARM_ROOT)/lib/aarch64-linux-gnu" \
	    $(addprefix -l,zmq msgpackc sodium git2 uv archive jansson m) -pthread -o $@

# The manifest asks for long paths. GNU ld wants it as an object, zig as a resource file.
build/windows-x64/manifest.o build/windows-arm64/manifest.res: deploy/windows/agent.manifest | cross-deps
	@mkdir -p $(@D)
	@echo '1 24 "$<"' | x86_64-w64-mingw32-windres -o $@

build/%/install-agent.cmd: deploy/windows/install-agent.cmd
	@mkdir -p $(@D) && sed 's/$$/\r/' $< >$@

define WINDOWS_RULES
build/$1/objects/%.o: %.c | libraries-$1
	@mkdir -p $$(@D)
	@"$(CROSS_CACHE)/$1/tools/cc" $$(CROSS_FLAGS) $(WINDOWS_FLAGS) \
	    -isystem "$(CROSS_CACHE)/$1/include" -MMD -MP -c $$< -o $$@

build/$1/culprit-agent.exe: $(WINDOWS_SOURCES:%.c=build/$1/objects/%.o) build/$1/$2
	@echo "  link $$@"
	@"$(CROSS_CACHE)/$1/tools/c++" $$^ -L"$(CROSS_CACHE)/$1/lib" $(WINDOWS_LIBS) -o $$@
endef
$(eval $(call WINDOWS_RULES,windows-x64,manifest.o))
$(eval $(call WINDOWS_RULES,windows-arm64,manifest.res))

# The libraries' headers are this machine's own, which serves to check our code.
check-cross: build-deps
	@deploy/install-deps check-cross
	@aarch64-linux-gnu-gcc $(CROSS_FLAGS) -Werror -fsyntax-only $(NATIVE_HEADERS) $(LINUX_SOURCES)
	@x86_64-w64-mingw32-gcc-posix $(CROSS_FLAGS) -Werror -fsyntax-only $(WINDOWS_FLAGS) \
	    $(NATIVE_HEADERS) $(WINDOWS_SOURCES)
	@echo "The agent's sources compile for Linux arm64 and Windows x64."

NATIVE_HEADERS = -idirafter /usr/include -idirafter /usr/include/$(shell gcc -print-multiarch)

build/windows-x64/probe.exe: tests/platforms/fixtures/probe_win32.c | cross-deps
	@mkdir -p $(@D) && x86_64-w64-mingw32-gcc-posix -municode -O1 $< -o $@

# The ending of their names keeps these suites out of `make test`.
$(BUILD)/tests/run-platforms: $(call objects,tests/run.c $(wildcard tests/platforms/*_win32.c)) \
    $(TEST_LIBRARIES)
	$(LINK_TEST)

test-platforms:
	@deploy/install-deps test cross platforms
	@$(MAKE) --no-print-directory -j$$(nproc) all cross-linux-arm64 cross-windows-x64 \
	    build/windows-x64/probe.exe $(BUILD)/tests/run-platforms
	@tests/platforms/run "$(BUILD)" "$(ARM_ROOT)"

-include $(shell find $(addprefix build/,$(CROSS_TARGETS)) -name '*.d' 2>/dev/null)
