# The agent runs inside other programs, so it takes none of our CFLAGS: no sanitizer, no coverage.
# It is linked without libc, which leaves its symbols without versions, so any glibc loads it.
# Before 2.34, glibc kept dlsym and the threads in libraries of their own.

TIMER_AGENT := $(BUILD)/generated/timer-agent.so
HEAP_AGENT := $(BUILD)/generated/heap-agent.so
LOADING_AGENT := $(BUILD)/generated/loading-agent.so
AGENTS := $(TIMER_AGENT) $(HEAP_AGENT) $(LOADING_AGENT)
AGENT_SOURCES := $(sort $(wildcard src/agent/*/*.c))
AGENT_FLAGS := -O2 -fPIC -fvisibility=hidden -fno-stack-protector -U_FORTIFY_SOURCE \
	-fasynchronous-unwind-tables -shared -nostdlib -Wl,--hash-style=both,-z,now,-z,noexecstack \
	-Wl,-Bsymbolic-functions,--build-id,--no-as-needed -l:libdl.so.2 -l:libpthread.so.0
OBJECTS := $(filter-out $(BUILD)/obj/src/agent/library/%,$(OBJECTS))

$(TIMER_AGENT): $(sort $(wildcard src/agent/library/timer/*))
$(HEAP_AGENT): $(sort $(wildcard src/agent/library/heap/*))
$(LOADING_AGENT): $(sort $(wildcard src/agent/library/loading/*))
$(AGENTS): $(AGENT_SOURCES) $(wildcard src/agent/*/*.h) src/agent/rules.mk
	@mkdir -p $(@D)
	@echo CC $@
ifneq ($(filter x86_64-% aarch64-%,$(shell $(CC) -dumpmachine)),)
	@$(CC) $(BASE_FLAGS) $(WARNINGS) -o $@ $(filter %.c,$^) $(AGENT_FLAGS) -lgcc
else
	@: > $@
endif

# proftui carries the libraries inside itself.
OBJECTS += $(BUILD)/obj/agent_bytes.o
$(BUILD)/obj/agent_bytes.o: src/agent/library/bytes.S $(AGENTS)
	@mkdir -p $(@D)
	@$(CC) -DTIMER_AGENT='"$(TIMER_AGENT)"' -DHEAP_AGENT='"$(HEAP_AGENT)"' \
		-DLOADING_AGENT='"$(LOADING_AGENT)"' -c -o $@ $<
