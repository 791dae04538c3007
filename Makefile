# make [all] | deps | demo | test | bench | lint | install | ... : see docs/developing.md

ifneq ($(filter deps,$(MAKECMDGOALS)),)

# The other goals go to a second make, which sees the packages and cannot start before them.
LATER := $(filter-out deps,$(MAKECMDGOALS))
.PHONY: deps later $(LATER)
deps:
	@data/packaging/install-deps build test
later: deps
	@$(MAKE) --no-print-directory -j$(shell nproc) $(LATER)
$(LATER): later
	@:

else

VERSION := 1.0.0
BUILD ?= build
ifndef CFLAGS
CFLAGS := -O2 -g
# Worth a tenth of the speed. Only the program's own link uses it; gcc needs no plug-in for it.
WHOLE_PROGRAM := $(if $(findstring Free Software,$(shell $(CC) --version)),-flto=auto -ffat-lto-objects)
endif

LIBRARIES := ncursesw libdw libelf liblzma libpcre2-8 zlib libzstd json-c yajl libprotobuf-c inih
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2
STRICT_WARNINGS := $(WARNINGS) -Werror -Wpedantic -Wconversion -Wsign-conversion \
	-Wstrict-prototypes -Wmissing-prototypes -Wold-style-definition -Wwrite-strings -Wvla
BASE_FLAGS := -std=c11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DVERSION='"$(VERSION)"' -pthread \
	-I. -Isrc -isystem $(BUILD)/generated \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags-only-I $(LIBRARIES) 2>/dev/null))
LIBS = $(shell pkg-config --libs $(LIBRARIES)) -liberty -lresolv -lm

SOURCES := $(sort $(shell find src ui -name '*.c'))
OBJECTS := $(SOURCES:%.c=$(BUILD)/obj/%.o)
# Everything but main, for the program, the unit tests and the fuzzers alike.
LIBRARY := $(BUILD)/libproftui.a
PROGRAM := $(BUILD)/proftui
TERMINFO_ENTRIES := $(BUILD)/generated/terminfo_entries.h

.DELETE_ON_ERROR:
.PHONY: all clean libraries
all: $(PROGRAM)

include $(wildcard src/*/rules.mk)
GENERATED += $(TERMINFO_ENTRIES)

$(PROGRAM): $(BUILD)/obj/src/main.o $(LIBRARY)
	$(CC) $(CFLAGS) $(WHOLE_PROGRAM) $(LDFLAGS) -pthread -o $@ $^ $(LIBS)

$(LIBRARY): $(filter-out %/src/main.o,$(OBJECTS))
	@rm -f $@
	@$(AR) rcs $@ $^

$(BUILD)/obj/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	@echo CC $<
	@$(CC) $(BASE_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(WHOLE_PROGRAM) -MMD -MP -c -o $@ $<

# One clear message, in place of a page of missing headers.
$(GENERATED): | libraries
libraries:
	@pkg-config --exists --print-errors --short-errors $(LIBRARIES) || \
		{ echo "Libraries are missing. Run: make deps" >&2; exit 1; }

$(BUILD)/obj/ui/terminfo.o: $(TERMINFO_ENTRIES)
$(TERMINFO_ENTRIES): data/packaging/terminfo-entries
	@mkdir -p $(@D)
	@$< > $@

clean:
	rm -rf $(BUILD)

include $(wildcard data/*/rules.mk) tests/rules.mk tests/bench/rules.mk \
	tests/conformance/rules.mk
-include $(OBJECTS:.o=.d)

endif
