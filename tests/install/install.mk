.PHONY: test-install test-static

test-install: $(BUILD)/tracewitness
	@tests/install/run $(BUILD) $(VERSION)

test-static: $(BUILD)/static/tracewitness
	@tests/install/bare-guest $(BUILD)
