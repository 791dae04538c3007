# Builds the ray tracer with -pg, runs it, and opens its profile.

DEMO := $(BUILD)/demo

ifeq ($(MAKELEVEL) $(filter demo,$(MAKECMDGOALS))$(filter -j%,$(MAKEFLAGS)),0 demo)
MAKEFLAGS += -j$(shell nproc)
endif

.PHONY: demo
demo: $(PROGRAM) $(DEMO)/gmon.out
	$(PROGRAM) $(DEMO)/gmon.out

# Without errno to set, sqrt is one instruction, and its time is not hidden in libm.
$(DEMO)/raytrace: data/demo/raytrace.c data/demo/vector.h
	@mkdir -p $(@D)
	$(CC) -O2 -g -pg -fno-math-errno -o $@ $< -lm

$(DEMO)/gmon.out: $(DEMO)/raytrace
	cd $(@D) && env -u GMON_OUT_PREFIX ./raytrace
