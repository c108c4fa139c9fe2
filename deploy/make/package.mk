# make deb        a package for each program, in build/deb/
# make manuals    man pages and completion scripts, in build/share/; `make install` takes them along

SHARE := $(BUILD)/share
UNITS := culprit-lab.service culprit-agent@.service

.PHONY: manuals deb install-shared uninstall-shared

manuals: $(BUILD)/culprit
	@rm -rf $(SHARE) && mkdir -p $(SHARE)/bash-completion/completions $(SHARE)/zsh/site-functions
	@$< write-manual $(SHARE)/man/man1
	@cp deploy/man/culprit-agent.1 $(SHARE)/man/man1
	@$< completion bash >$(SHARE)/bash-completion/completions/culprit
	@$< completion zsh >$(SHARE)/zsh/site-functions/_culprit

install: install-shared
uninstall: uninstall-shared

# systemd finds the units under /usr/local; elsewhere, `systemctl link` them.
install-shared: manuals
	@cd $(SHARE) && find . -type f -exec install -D -m 644 {} "$(INSTALLED)/share/{}" ';'
	@install -D -m 644 -t "$(INSTALLED)/share/doc/culprit" LICENSE docs/*.md
	@install -d "$(INSTALLED)/lib/systemd/system" "$(INSTALLED)/lib/sysusers.d"
	@for unit in $(UNITS); do sed 's|/usr/bin/culprit|$(PREFIX)/bin/culprit|' deploy/systemd/$$unit \
	    >"$(INSTALLED)/lib/systemd/system/$$unit"; done
	@install -m 644 deploy/systemd/*.conf "$(INSTALLED)/lib/sysusers.d"

uninstall-shared:
	cd "$(INSTALLED)" && rm -rf share/doc/culprit share/man/man1/culprit.1 share/man/man1/culprit-*.1 \
	    share/bash-completion/completions/culprit share/zsh/site-functions/_culprit \
	    $(addprefix lib/systemd/system/,$(UNITS)) lib/sysusers.d/culprit.conf lib/sysusers.d/culprit-agent.conf

install-shared uninstall-shared: INSTALLED = $(if $(filter /%,$(firstword $(DESTDIR)$(PREFIX))),,$(CURDIR)/)$(DESTDIR)$(PREFIX)

deb: all manuals
	@deploy/install-deps deb
	@deploy/debian/build-packages $(BUILD)
