# The timer sampler on other systems than this one. It takes root, go, runsc, and in OLD_GLIBC the
# root of a glibc before 2.34 with its headers and libgcc_s, as debootstrap makes for Debian 10.

.PHONY: test-systems
test-systems: $(PROGRAM)
	@PROFTUI=$(PROGRAM) OLD_GLIBC='$(OLD_GLIBC)' PYTHONPATH=tests \
		python3 -B -m unittest -v systems.timer
