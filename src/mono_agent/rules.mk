# The library that is preloaded into Mono. It is built as those of src/agent are.

MONO_AGENT := $(BUILD)/generated/mono-agent.so
OBJECTS := $(filter-out $(BUILD)/obj/src/mono_agent/%,$(OBJECTS))

$(MONO_AGENT): $(sort $(wildcard src/mono_agent/*.[ch])) src/mono_agent/rules.mk
	@mkdir -p $(@D)
	@echo CC $@
	@$(CC) $(BASE_FLAGS) $(WARNINGS) -U_FILE_OFFSET_BITS -o $@ $(filter %.c,$^) $(AGENT_FLAGS) -lgcc

OBJECTS += $(BUILD)/obj/mono_agent_bytes.o
$(BUILD)/obj/mono_agent_bytes.o: src/mono_agent/bytes.S $(MONO_AGENT)
	@mkdir -p $(@D)
	@$(CC) -DMONO_AGENT='"$(MONO_AGENT)"' -c -o $@ $<
