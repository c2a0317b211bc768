# Tests, linters and benchmarks. The Makefile includes this.
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all -O1 -g
TEST_FLAGS = $(C_FLAGS) -Itests $(call system_includes,cmocka)
TEST_LIBS = $(shell $(PKG_CONFIG) --libs cmocka libtraceevent) $(CORE_LIBS)
TEST_PATH = $(abspath $(BUILD)):$(abspath $(BUILD))/tests/bin:$$PATH:/usr/sbin:/sbin

SUPPORT_SOURCES := $(wildcard tests/support/*.c)
UNIT_OBJECTS := $(patsubst %.c,$(BUILD)/sanitized/%.o,$(wildcard tests/unit/*.c) $(SUPPORT_SOURCES) $(CORE_SOURCES))
LIVE_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/live/*.c) $(SUPPORT_SOURCES) user/base/base.c)
LIVE_PROGRAMS := $(BUILD)/tracewitness $(BUILD)/tests/bin/live \
	$(patsubst tests/tools/%.c,$(BUILD)/tests/bin/%,$(wildcard tests/tools/*.c))

.PHONY: test test-unit test-live test-vm test-programs soak mutants fuzz bench bench-vm lint

$(BUILD)/tests/%.o: tests/%.c
	@mkdir -p $(@D)
	$(CC) $(TEST_FLAGS) $(CFLAGS) -MD -MP -c -o $@ $<

$(BUILD)/sanitized/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(TEST_FLAGS) $(SANITIZE) -MD -MP -c -o $@ $<

$(BUILD)/tests/unit-tests: $(UNIT_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(SANITIZE) -pthread -o $@ $^ $(TEST_LIBS)

$(BUILD)/tests/bin/live: $(LIVE_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -Wl,--as-needed -o $@ $^ $(TEST_LIBS)

$(BUILD)/tests/bin/%: tests/tools/%.c
	@mkdir -p $(@D)
	$(CC) $(TEST_FLAGS) $(CFLAGS) -o $@ $<

test-programs: $(LIVE_PROGRAMS) $(BUILD)/tests/unit-tests

test:
	@scripts/install-packages build test
	@$(MAKE) --no-print-directory -s -j$$(nproc) test-programs
	@tests/tally '$(MAKE) --no-print-directory -s test-unit' '$(MAKE) --no-print-directory -s test-live'

# ONLY takes globs of test names.
test-unit: $(BUILD)/tests/unit-tests
	@set -f; G_SLICE=always-malloc $< $(ONLY)

test-live: $(LIVE_PROGRAMS)
	@set -f; SOURCE="$(CURDIR)" PATH="$(TEST_PATH)" tests/run-live $(ONLY)

soak: $(LIVE_PROGRAMS)
	@SOAK_CAPTURES=$${SOAK_CAPTURES:-1000} PATH="$(TEST_PATH)" live soak

test-vm:
	@scripts/install-packages build test vm
	@$(MAKE) --no-print-directory -s -j$$(nproc) $(LIVE_PROGRAMS)
	@tests/vm/matrix $(BUILD) $(or $(PASS),full)

mutants: $(BUILD)/tests/unit-tests
	@tests/mutants $(BUILD) "$(CC) $(subst ",\",$(TEST_FLAGS)) $(SANITIZE)" "$(CC) $(SANITIZE) -pthread $(UNIT_OBJECTS) $(TEST_LIBS)"

lint: $(SKELETONS)
	@tests/lint "$(subst ",\",$(TEST_FLAGS))" "$(BPF_FLAGS)"

$(BUILD)/tests/bench/synthetic-bundle: $(patsubst %.c,$(BUILD)/%.o,tests/bench/synthetic-bundle.c tests/unit/world.c \
		$(SUPPORT_SOURCES) $(CORE_SOURCES))
	$(CC) $(CFLAGS) -pthread -o $@ $^ $(TEST_LIBS)

# The peers need tracefs mounted, which happens out of everyone else's sight.
bench:
	@scripts/install-packages build test bench
	@$(MAKE) --no-print-directory -s -j$$(nproc) $(LIVE_PROGRAMS) $(BUILD)/tests/bench/synthetic-bundle
	@PATH="$(abspath $(BUILD))/tests/bench:$(TEST_PATH)" unshare -m sh -c \
		'mountpoint -q /sys/kernel/tracing || mount -t tracefs tracefs /sys/kernel/tracing; python3 -B tests/bench/bench.py $(ONLY)'

bench-vm:
	@scripts/install-packages build test vm
	@$(MAKE) --no-print-directory -s -j$$(nproc) $(LIVE_PROGRAMS)
	@tests/vm/boot $(BUILD) 6.12 2 "$$(cat tests/vm/beside-trace-cmd)"
