# install, uninstall, static and deb. The Makefile includes this.
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
DOCDIR ?= $(DATADIR)/doc/tracewitness
BASHDIR ?= $(DATADIR)/bash-completion/completions
ZSHDIR ?= $(DATADIR)/zsh/site-functions
UNITDIR ?= $(PREFIX)/lib/systemd/system
# The man pages come from its --help. A cross build names a binary that runs here.
HELP_FROM ?= $(BUILD)/tracewitness

PAGES := $(patsubst man/%.h2m,%,$(wildcard man/*.h2m))
UNIT := tracewitness-watch@.service
OWN_DATADIR = $(DATADIR)/tracewitness

# Each is FILE:FOLDER, copied as it is.
COPIES = $(addsuffix :DOCDIR,README.md CHANGELOG.md LICENSE $(wildcard docs/*.* docs/*/*.*)) \
	$(addsuffix :OWN_DATADIR,contrib/tracewitness-alerts.yml $(wildcard schema/*.json))
source_of = $(word 1,$(subst :, ,$1))
target_of = "$(DESTDIR)$($(word 2,$(subst :, ,$1)))/$(patsubst contrib/%,%,$(call source_of,$1))"

.PHONY: install uninstall static deb

install: $(BUILD)/tracewitness $(HELP_FROM)
	@command -v help2man >/dev/null || { echo "help2man is missing. Run: sudo make deps" >&2; exit 1; }
	install -D $< "$(DESTDIR)$(BINDIR)/tracewitness"
	install -D -m 644 completion/tracewitness.bash "$(DESTDIR)$(BASHDIR)/tracewitness"
	install -D -m 644 completion/tracewitness.zsh "$(DESTDIR)$(ZSHDIR)/_tracewitness"
	sed 's|/usr/bin/|$(BINDIR)/|' contrib/$(UNIT) | install -D -m 644 /dev/stdin "$(DESTDIR)$(UNITDIR)/$(UNIT)"
	man/generate $(HELP_FROM) "$(DOCDIR)" "$(DESTDIR)$(MANDIR)/man1" $(PAGES)
	@$(foreach copy,$(COPIES),install -D -m 644 $(call source_of,$(copy)) $(call target_of,$(copy)) &&) true

# Folders that other software shares stay, and so does anything that someone else put in ours.
uninstall:
	rm -f "$(DESTDIR)$(BINDIR)/tracewitness" "$(DESTDIR)$(BASHDIR)/tracewitness" "$(DESTDIR)$(ZSHDIR)/_tracewitness" \
		"$(DESTDIR)$(UNITDIR)/$(UNIT)"
	@rm -f $(foreach page,$(PAGES),"$(DESTDIR)$(MANDIR)/man1/$(page).1") $(foreach copy,$(COPIES),$(call target_of,$(copy)))
	@for folder in "$(DESTDIR)$(DOCDIR)" "$(DESTDIR)$(OWN_DATADIR)"; do \
		[ ! -d "$$folder" ] || find "$$folder" -type d -empty -delete; done

static: $(BUILD)/static/tracewitness

# The linker warns of getpwnam and its kin; static.c is the answer to that.
$(BUILD)/static/tracewitness: $(OBJECTS) $(BUILD)/packaging/static.o
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -static -s -pthread -o $@ $^ \
		$(shell $(PKG_CONFIG) --silence-errors --static --libs $(KERNEL_PACKAGES) $(CORE_PACKAGES)) -lm

deb:
	@scripts/install-packages build package
	@packaging/build-deb $(VERSION) $(BUILD)/deb
