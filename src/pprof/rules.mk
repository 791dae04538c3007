# protobuf-c's code for pprof.proto. It is not ours, so it gets none of our warning flags.

PPROF_CODE := $(BUILD)/generated/pprof.pb-c
GENERATED += $(PPROF_CODE).h
OBJECTS += $(BUILD)/obj/pprof.pb-c.o

%/generated/pprof.pb-c.c %/generated/pprof.pb-c.h: src/pprof/pprof.proto
	@mkdir -p $(@D)
	@echo PROTOC $<
	@protoc-c --proto_path=$(<D) --c_out=$(@D) $<

$(BUILD)/obj/pprof.pb-c.o: $(PPROF_CODE).c $(PPROF_CODE).h
	@mkdir -p $(@D)
	@echo CC $<
	@$(CC) $(BASE_FLAGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<
