# make conformance [QUICK=1] [ONLY=word] [WATCHER=another/proftui]

WATCHER ?= $(PROGRAM)

.PHONY: conformance lint-conformance
conformance: $(WATCHER)
	@python3 -B tests/conformance/compare.py --proftui $(WATCHER) --downloads $(BUILD)/conformance \
		$(if $(QUICK),--quick) $(ONLY)

lint-scripts: $(if $(call only,$(wildcard tests/conformance/*.py)),lint-conformance)
lint-conformance:
	@mypy --strict --no-error-summary --cache-dir $(BUILD)/mypy-conformance tests/conformance
