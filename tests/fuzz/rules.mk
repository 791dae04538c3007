# `make fuzz` runs each libFuzzer target for SECONDS under ASan and UBSan. It is seeded from
# data/samples and keeps what it learns, and any input that fails, in build/fuzz.

SECONDS ?= 10
FUZZ_NAMES = $(patsubst tests/fuzz/fuzz_%.c,%,$(call only,$(wildcard tests/fuzz/fuzz_*.c)))

.PHONY: fuzz fuzz-library fuzzers
.PRECIOUS: $(BUILD)/fuzz_%

FUZZ_SETTINGS = --no-print-directory BUILD=$(BUILD)/fuzz CC=clang \
	CFLAGS='-O1 -g $(SANITIZERS) -fsanitize=fuzzer-no-link'

fuzz:
	@$(MAKE) $(FUZZ_SETTINGS) fuzzers

fuzz-library:
	@$(MAKE) $(FUZZ_SETTINGS) $(BUILD)/fuzz/$(notdir $(LIBRARY))

fuzzers: $(FUZZ_NAMES:%=run-fuzzer/%)

$(BUILD)/fuzz_%: tests/fuzz/fuzz_%.c tests/fuzz/harness.c $(LIBRARY)
	@$(CC) $(BASE_FLAGS) $(WARNINGS) $(CFLAGS) -fsanitize=fuzzer -o $@ $^ $(LIBS)

run-fuzzer/%: $(BUILD)/fuzz_%
	@mkdir -p $(BUILD)/corpus/$*
	@$< -seed=1 -max_total_time=$(SECONDS) -timeout=60 -max_len=32768 -rss_limit_mb=4096 \
		-artifact_prefix=$(BUILD)/$*- $(BUILD)/corpus/$* data/samples >$(BUILD)/$*.log 2>&1 \
		|| { tail -n 60 $(BUILD)/$*.log; exit 1; }
	@echo "fuzz $*: $$(tail -n 1 $(BUILD)/$*.log)"

# No sample is an executable, so small ones are built, by whichever of these compilers is here.
run-fuzzer/binary: $(BUILD)/corpus/binary/seed-gcc
$(BUILD)/corpus/binary/seed-gcc: tests/programs/symbols/right.c
	@mkdir -p $(@D)
	@for cc in gcc i686-linux-gnu-gcc 'aarch64-linux-gnu-gcc -zmax-page-size=4096' \
			i686-w64-mingw32-gcc x86_64-w64-mingw32-gcc; do set -- $$cc; \
		! command -v $$1 >/dev/null || \
		$$cc -O2 -g1 -shared -fPIC -nostartfiles -Wl,-e,0 -o $(@D)/seed-$$1 $< || exit; done

run-fuzzer/go_table: $(BUILD)/corpus/go_table/seed
$(BUILD)/corpus/go_table/seed: tests/programs/runtimes/pclntab.S
	@mkdir -p $(@D)
	@gcc -s -static -nostdlib -Wl,-e,0,-z,noseparate-code,-z,max-page-size=4096 -o $@ $<

run-fuzzer/mono: $(BUILD)/corpus/mono/Portable.pdb
$(BUILD)/corpus/mono/Portable.pdb: $(wildcard tests/programs/live/compiled/*)
	@mkdir -p $(@D)
	@cp $^ $(@D)

# A thread of this one belongs to a run that only its origin names.
run-fuzzer/snapshot: $(BUILD)/corpus/snapshot/later-run
$(BUILD)/corpus/snapshot/later-run: tests/cases/fuzz/snapshot-of-a-later-run
	@mkdir -p $(@D)
	@cp $< $@
