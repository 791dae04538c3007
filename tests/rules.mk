# Tests and checks. ONLY=word runs the test files, or lints the files, whose path holds the word.

UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c))
TOOLS := $(patsubst tests/tools/%.c,$(BUILD)/tools/%,$(wildcard tests/tools/*.c))
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all
only = $(strip $(if $(ONLY),$(foreach path,$1,$(if $(findstring $(ONLY),$(path)),$(path))),$1))

.PHONY: test test-sanitized test-threads test-packages pythons lint lint-scripts format

# cmocka 2 deprecates assert_in_range for macros that cmocka 1 lacks.
$(BUILD)/unit/%: tests/unit/%.c $(UNIT_SUPPORT) $(LIBRARY)
	@mkdir -p $(@D)
	@echo CC $<
	@$(CC) $(BASE_FLAGS) $(WARNINGS) $(CFLAGS) -fno-lto $(LDFLAGS) -o $@ $^ $(LIBS) -lcmocka \
		-DCMOCKA_DISABLE_DEPRECATION_WARNINGS

$(BUILD)/tools/%: tests/tools/%.c $(LIBRARY)
	@mkdir -p $(@D)
	@echo CC $<
	@$(CC) $(BASE_FLAGS) $(WARNINGS) $(CFLAGS) -fno-lto $(LDFLAGS) -o $@ $^ $(LIBS)

test: $(PROGRAM) $(TOOLS) $(call only,$(UNIT_TESTS))
	@PROFTUI=$(PROGRAM) python3 tests/run.py $(ONLY)

test-sanitized:
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/sanitized CFLAGS='-O1 -g $(SANITIZERS)' test

test-threads:
	@TSAN_OPTIONS="halt_on_error=1 exitcode=99 $$TSAN_OPTIONS" $(MAKE) --no-print-directory \
		BUILD=$(BUILD)/thread-sanitized CFLAGS='-O1 -g -fsanitize=thread' \
		ONLY=$(or $(ONLY),screen/) test

# Tests and benchmarks use those that are there, beside the system's.
PYTHONS ?= 3.9 3.10 3.11 3.12 3.13 3.14 py-spy
pythons:
	@tests/get-pythons build/pythons $(PYTHONS)

test-packages:
	@python3 tests/run.py packages/

C_FILES = $(call only,$(shell find src ui tests data -name '*.[ch]' -o -name '*.cpp'))
TIDY_FILES = $(filter %.c %.cpp,$(C_FILES))
PYTHON_FILES = $(call only,$(shell find . -name '*.py' -not -path './build/*'))
SHELL_FILES = $(call only,$(shell grep -rlE '^.!/bin/(ba)?sh' .ci data tests))
# Tests, and what only they import, need no type annotations.
TYPED_FILES = $(strip $(filter-out ./tests/%,$(PYTHON_FILES)) \
	$(filter ./tests/bench/% ./tests/check_% ./tests/release/%,$(PYTHON_FILES)))

format:
	$(if $(C_FILES),@clang-format -i $(C_FILES))
	$(if $(PYTHON_FILES),@black -q -l 100 $(PYTHON_FILES))

lint: lint-scripts $(TIDY_FILES:%=tidy/%) $(patsubst %,strict/%,$(call only,$(SOURCES)))
	$(if $(C_FILES),@clang-format --dry-run -Werror $(C_FILES))
	@python3 tests/check_layers.py

lint-scripts:
	$(if $(SHELL_FILES),@shellcheck $(SHELL_FILES))
	$(if $(TYPED_FILES),@mypy --strict --no-error-summary --cache-dir $(BUILD)/mypy $(TYPED_FILES))
	$(if $(PYTHON_FILES),@black -q --diff --check -l 100 $(PYTHON_FILES))
	$(if $(PYTHON_FILES),@flake8 $(PYTHON_FILES))

# How far clang-tidy's analyzer explores each function, which takes nearly all of lint's time.
ANALYZER_NODES ?= 225000
tidy/%: % | $(GENERATED)
	@clang-tidy --quiet $< -- $(if $(filter %.c,$<),$(BASE_FLAGS)) \
		-Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_NODES) 2>/dev/null

strict/%: % | $(GENERATED)
	@$(CC) $(BASE_FLAGS) $(STRICT_WARNINGS) -fsyntax-only $<
include tests/fuzz/rules.mk
include tests/systems/rules.mk

# Debian's own Python, which has python3-pil. The pictures also need fonts-dejavu-core.
PYTHON_WITH_PILLOW ?= /usr/bin/python3
.PHONY: screenshots
screenshots: $(PROGRAM)
	@PROFTUI=$(PROGRAM) $(PYTHON_WITH_PILLOW) -B tests/screenshots/main.py
