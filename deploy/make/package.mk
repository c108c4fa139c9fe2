# make deb        a package for each program, in build/deb/
# make manuals    man pages and completion scripts, in build/share/

SHARE := $(BUILD)/share
UNITS := culprit-lab.service culprit-agent@.service

# Only bash expands the tilde of `make install PREFIX=~/.local`.
ifneq ($(filter ~/%,$(firstword $(PREFIX))),)
override PREFIX := $(HOME)$(PREFIX:~%=%)
endif

.PHONY: manuals deb install-shared uninstall-shared

# Writes under the folder $1.
define write_manuals
@install -d "$1/bash-completion/completions" "$1/zsh/site-functions"
@install -D -m 644 -t "$1/man/man1" deploy/man/culprit-agent.1
@umask 022 && $(BUILD)/culprit write-manual "$1/man/man1" && \
    $(BUILD)/culprit completion bash >"$1/bash-completion/completions/culprit" && \
    $(BUILD)/culprit completion zsh >"$1/zsh/site-functions/_culprit"
endef

manuals: $(BUILD)/culprit
	@rm -rf $(SHARE)
	$(call write_manuals,$(SHARE))

install: install-shared
uninstall: uninstall-shared

# It writes nothing in $(BUILD), where `sudo make install` would leave files that only root can remove.
# systemd finds the units under /usr/local; elsewhere, `systemctl link` them.
install-shared: $(BUILD)/culprit
	$(call write_manuals,$(INSTALLED)/share)
	@install -D -m 644 -t "$(MANUAL)" LICENSE docs/*.md docs/*.png
	@find configs -type f -exec install -D -m 644 {} "$(MANUAL)/{}" ';'
	@install -m 644 deploy/systemd/run-as.conf.example deploy/github-actions/compare.yml "$(MANUAL)/configs"
	@install -d "$(INSTALLED)/lib/systemd/system" "$(INSTALLED)/lib/sysusers.d"
	@umask 022 && for unit in $(UNITS); do sed 's|/usr/bin/culprit|$(PREFIX)/bin/culprit|' \
	    deploy/systemd/$$unit >"$(INSTALLED)/lib/systemd/system/$$unit"; done
	@install -m 644 deploy/systemd/*.conf "$(INSTALLED)/lib/sysusers.d"

uninstall-shared:
	[ ! -d "$(INSTALLED)" ] || { cd "$(INSTALLED)" && rm -rf share/doc/culprit share/man/man1/culprit.1 share/man/man1/culprit-*.1 \
	    share/bash-completion/completions/culprit share/zsh/site-functions/_culprit \
	    $(addprefix lib/systemd/system/,$(UNITS)) lib/sysusers.d/culprit.conf lib/sysusers.d/culprit-agent.conf; }

install-shared uninstall-shared: INSTALLED = $(if $(filter /%,$(firstword $(DESTDIR)$(PREFIX))),,$(CURDIR)/)$(DESTDIR)$(PREFIX)
install-shared: MANUAL = $(INSTALLED)/share/doc/culprit

deb: all manuals
	@deploy/install-deps deb
	@deploy/debian/build-packages $(BUILD)
