# The timer sampler on other systems than this one. It takes root, go, runsc, and in OLD_GLIBC the
# root of a glibc before 2.34 with its headers and libgcc_s, as debootstrap makes for Debian 10.

.PHONY: test-systems
test-systems: $(PROGRAM)
	@PROFTUI=$(PROGRAM) OLD_GLIBC='$(OLD_GLIBC)' PYTHONPATH=tests \
		python3 -B -m unittest -v systems.timer

# The live tests on an emulated AArch64 machine, with Debian's kernel and libraries. It takes root.
SUITE ?= trixie
AARCH64 := $(BUILD)/aarch64-$(SUITE)
AARCH64_ROOT := $(abspath $(AARCH64)/root)
AARCH64_LIBRARIES := $(AARCH64_ROOT)/usr/lib/aarch64-linux-gnu
# Debian's cross compiler looks in its own glibc first, whatever the sysroot.
AARCH64_CC := aarch64-linux-gnu-gcc --sysroot=$(AARCH64_ROOT) -B$(AARCH64_LIBRARIES) \
	-isystem $(AARCH64_ROOT)/usr/include/aarch64-linux-gnu -isystem $(AARCH64_ROOT)/usr/include \
	-Wl,-rpath-link,$(AARCH64_LIBRARIES)
AARCH64_TESTS = $(call only,$(shell grep -v '^\#' tests/systems/aarch64/tests))

$(AARCH64)/unpacked: tests/systems/aarch64/make-root
	@mkdir -p $(@D)
	@$< $(SUITE) $(AARCH64_ROOT)
	@touch $@

.PHONY: test-aarch64
test-aarch64: $(AARCH64)/unpacked
	$(if $(AARCH64_TESTS),,$(error No line of tests/systems/aarch64/tests holds '$(ONLY)'))
	@PKG_CONFIG_SYSROOT_DIR=$(AARCH64_ROOT) PKG_CONFIG_LIBDIR=$(AARCH64_LIBRARIES)/pkgconfig \
		$(MAKE) --no-print-directory BUILD=$(AARCH64) CC='$(AARCH64_CC)' CFLAGS=-O1
	@tests/systems/aarch64/boot $(AARCH64_ROOT) $(AARCH64)/proftui $(AARCH64_TESTS)
