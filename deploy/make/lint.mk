tracked = $(wildcard $(shell git ls-files --cached --others --exclude-standard $1))

FILES ?= $(call tracked,'*.c' '*.h')
SHELL_SCRIPTS = $(shell git grep --untracked -I -l -E '^\#!/.*(ba|/)sh$$')
PYTHON_SCRIPTS = $(sort $(call tracked,'*.py') $(shell git grep --untracked -I -l '^\#!/.*python3$$'))
TIDY = $(addprefix tidy/,$(filter-out %_win32.c,$(filter %.c,$(FILES))))

.PHONY: format lint lint-deps

lint-deps:
	@deploy/install-deps build lint

format:
	@clang-format -i $(FILES)

lint: lint-deps
	@clang-format --dry-run --Werror $(FILES) >/dev/null
	shellcheck $(SHELL_SCRIPTS)
	$(if $(PYTHON_SCRIPTS),flake8 --max-line-length 100 $(PYTHON_SCRIPTS))
	$(if $(filter-out tests/%,$(PYTHON_SCRIPTS)),mypy --strict $(filter-out tests/%,$(PYTHON_SCRIPTS)))
	@$(MAKE) --no-print-directory --keep-going $(TIDY)

tidy/%:
	@output=$$(clang-tidy --quiet $* -- $(LANGUAGE) $(PACKAGE_FLAGS) 2>&1) || \
	    { echo "$$output"; exit 1; }
