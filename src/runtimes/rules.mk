# The library that a start script hands on to Java. It is built as those of src/agent are.

JAVA_AGENT := $(BUILD)/generated/java-agent.so
OBJECTS := $(filter-out $(BUILD)/obj/src/runtimes/java/agent/%,$(OBJECTS))

$(JAVA_AGENT): src/runtimes/java/agent/launch.c src/runtimes/java/options.h src/mono_agent/exec.c \
		$(wildcard src/mono_agent/*.h) src/runtimes/rules.mk
	@mkdir -p $(@D)
	@echo CC $@
	@$(CC) $(BASE_FLAGS) $(WARNINGS) -U_FILE_OFFSET_BITS -o $@ $(filter %.c,$^) $(AGENT_FLAGS) -lgcc

OBJECTS += $(BUILD)/obj/java_agent_bytes.o
$(BUILD)/obj/java_agent_bytes.o: src/runtimes/java/agent/bytes.S $(JAVA_AGENT)
	@mkdir -p $(@D)
	@$(CC) -DJAVA_AGENT='"$(JAVA_AGENT)"' -c -o $@ $<
