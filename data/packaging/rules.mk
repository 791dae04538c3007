# make install | uninstall | deb | static : see docs/installing.md

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
MANDIR ?= $(PREFIX)/share/man
BASH_COMPLETIONS ?= $(PREFIX)/share/bash-completion/completions
# zsh finds it only in a folder of its fpath.
ZSH_COMPLETIONS ?= $(PREFIX)/share/zsh/site-functions
FISH_COMPLETIONS ?= $(PREFIX)/share/fish/vendor_completions.d

MANUALS := $(addprefix $(BUILD)/manual/proftui.,man bash zsh fish)

.PHONY: manual install uninstall deb static
manual: $(MANUALS)

$(BUILD)/manual/description.json: $(PROGRAM)
	@mkdir -p $(@D)
	@$(PROGRAM) --describe > $@

$(MANUALS): $(BUILD)/manual/proftui.%: $(BUILD)/manual/description.json \
		data/packaging/generate.py $(wildcard data/packaging/*.in)
	@python3 data/packaging/generate.py $* $(VERSION) < $< > $@

install: $(PROGRAM) $(MANUALS)
	install -D -m 755 $(PROGRAM) "$(DESTDIR)$(BINDIR)/proftui"
	install -D -m 644 $(BUILD)/manual/proftui.man "$(DESTDIR)$(MANDIR)/man1/proftui.1"
	install -D -m 644 $(BUILD)/manual/proftui.bash "$(DESTDIR)$(BASH_COMPLETIONS)/proftui"
	install -D -m 644 $(BUILD)/manual/proftui.zsh "$(DESTDIR)$(ZSH_COMPLETIONS)/_proftui"
	install -D -m 644 $(BUILD)/manual/proftui.fish "$(DESTDIR)$(FISH_COMPLETIONS)/proftui.fish"

uninstall:
	rm -f "$(DESTDIR)$(BINDIR)/proftui" "$(DESTDIR)$(MANDIR)/man1/proftui.1" \
		"$(DESTDIR)$(BASH_COMPLETIONS)/proftui" "$(DESTDIR)$(ZSH_COMPLETIONS)/_proftui" \
		"$(DESTDIR)$(FISH_COMPLETIONS)/proftui.fish"

deb: $(PROGRAM) $(MANUALS)
	@rm -rf $(BUILD)/deb
	@umask 022 && $(MAKE) -s install DESTDIR=$(BUILD)/deb/debian/proftui PREFIX=/usr \
		ZSH_COMPLETIONS=/usr/share/zsh/vendor-completions
	@data/packaging/make-deb $(BUILD)/deb $(VERSION)

# yajl gives its static library a name of its own.
STATIC_LIBS = $(patsubst -lyajl,-lyajl_s,$(shell pkg-config --static --libs $(LIBRARIES)))
static: $(PROGRAM)-static
$(PROGRAM)-static: $(BUILD)/obj/src/main.o $(LIBRARY)
	$(CC) $(CFLAGS) $(LDFLAGS) -static -s -Wl,--gc-sections -pthread -o $@ $^ \
		-Wl,--start-group $(STATIC_LIBS) -liberty -lresolv -lm -Wl,--end-group
