# make test-forge   the stories of tests/server/forge against a real Gitea, on loopback
# GITEA names its program. Without one on PATH, micromamba installs conda-forge's.

FORGE_TOOLS ?= $(or $(TMPDIR),/tmp)/culprit-forge-tools-$(shell id -u)
GITEA ?= $(or $(shell command -v gitea),$(FORGE_TOOLS)/bin/gitea)

.PHONY: test-forge forge-tools

forge-tools:
	@test -x '$(GITEA)' || micromamba create -y -q -p '$(FORGE_TOOLS)' -c conda-forge gitea actionlint

test-forge: all forge-tools
	@if lint=$$(PATH="$$PATH:$(FORGE_TOOLS)/bin" command -v actionlint); then \
	    $$lint deploy/github-actions/compare.yml; fi
	@folder=$$(mktemp -d) && trap 'rm -rf "$$folder"' EXIT && cd "$$folder" && \
	    GITEA='$(GITEA)' PATH="$(abspath $(BUILD)):$$PATH" \
	    python3 -B '$(CURDIR)/tests/server/forge/stories.py' Gitea $(ONLY)
