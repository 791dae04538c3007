# protobuf-c's code for the schemas here. It is not ours, so it gets none of our warning flags.

SCHEMAS := pprof snapshot
GENERATED += $(SCHEMAS:%=$(BUILD)/generated/%.pb-c.h)
OBJECTS += $(SCHEMAS:%=$(BUILD)/obj/%.pb-c.o)
.SECONDARY: $(SCHEMAS:%=$(BUILD)/generated/%.pb-c.c)

$(BUILD)/generated/%.pb-c.c $(BUILD)/generated/%.pb-c.h: src/pprof/%.proto
	@mkdir -p $(@D)
	@echo PROTOC $<
	@protoc --proto_path=$(<D) --c_out=$(@D) $<

$(BUILD)/obj/%.pb-c.o: $(BUILD)/generated/%.pb-c.c $(BUILD)/generated/%.pb-c.h
	@mkdir -p $(@D)
	@echo CC $<
	@$(CC) $(BASE_FLAGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

# The compiler's lists of dependencies leave out these headers, as it does the system's.
$(filter $(BUILD)/obj/src/load/snapshot/% $(BUILD)/obj/src/report/snapshot/%,$(OBJECTS)): \
	$(BUILD)/generated/snapshot.pb-c.h
