# `make bench` builds synthetic-bundle, and so this peer too.
$(BUILD)/tests/bench/synthetic-bundle: | $(BUILD)/tests/bench/tracecmd-loop

$(BUILD)/tests/bench/tracecmd-loop: tests/bench/tracecmd-loop.c
	@mkdir -p $(@D)
	$(CC) $(TEST_FLAGS) $(CFLAGS) -o $@ $< $(shell $(PKG_CONFIG) --silence-errors --libs libtracecmd)
