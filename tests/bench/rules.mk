# make bench [ONLY=word] [SCALE=N] [RUNS=N] [BENCH_DIR=folder]

SCALE ?= 1
RUNS ?= 3
BENCH_DIR ?= $(BUILD)/bench/scale-$(SCALE)

.PHONY: bench
bench: $(PROGRAM) $(TOOLS)
	@PROFTUI=$(PROGRAM) python3 -B tests/bench/main.py --folder $(BENCH_DIR) --scale $(SCALE) \
		--runs $(RUNS) $(ONLY)
