# `make` builds build/tracewitness. It needs no root and installs nothing.
VERSION := 0.1.0
BUILD ?= build
CLANG ?= clang
BPFTOOL ?= $(shell PATH="$$PATH:/usr/sbin" command -v bpftool || echo bpftool)
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g

# The judge and the readers link without the libraries that talk to the kernel.
CORE_PACKAGES := glib-2.0 jansson libzstd libxxhash zlib
KERNEL_PACKAGES := libbpf libelf libtracefs libtraceevent
system_includes = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --silence-errors --cflags $1))
version_of = '"$(shell $(PKG_CONFIG) --modversion $1 2>/dev/null)"'
LIBRARY_VERSIONS := -DLIBTRACEFS_VERSION=$(call version_of,libtracefs) -DLIBELF_VERSION=$(call version_of,libelf) \
	-DLIBTRACEEVENT_VERSION=$(call version_of,libtraceevent)
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wno-unused-parameter \
	-Wno-missing-field-initializers $(if $(WERROR),-Werror)
C_FLAGS = -std=gnu11 -fwrapv -pthread -D_GNU_SOURCE -DVERSION='"$(VERSION)"' -Iuser -Ibpf -isystem $(BUILD)/bpf \
	$(call system_includes,$(CORE_PACKAGES) $(KERNEL_PACKAGES)) $(WARNINGS) $(LIBRARY_VERSIONS)
CORE_LIBS = $(shell $(PKG_CONFIG) --libs $(CORE_PACKAGES)) -lm
KERNEL_LIBS = $(shell $(PKG_CONFIG) --libs $(KERNEL_PACKAGES))

TRIPLET := $(shell $(CC) -dumpmachine 2>/dev/null)
BPF_FLAGS := -target bpf -mcpu=v3 -std=gnu11 -O2 -g -Wall $(if $(WERROR),-Werror) -Ivmlinux -Ibpf -fdebug-compilation-dir=. \
	$(if $(SYSROOT),--sysroot=$(SYSROOT)) -idirafter $(SYSROOT)/usr/include/$(TRIPLET) \
	-D__TARGET_ARCH_$(if $(filter aarch64%,$(TRIPLET)),arm64,x86)

KERNEL_SOURCES := $(wildcard $(patsubst %,user/%/*.c,capture record watch experiment cli))
CORE_SOURCES := $(filter-out $(KERNEL_SOURCES),$(wildcard user/*/*.c))
OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(CORE_SOURCES) $(KERNEL_SOURCES))
SKELETONS := $(patsubst %.bpf.c,$(BUILD)/%.skel.h,$(wildcard bpf/*.bpf.c))

.PHONY: all deps demo clean toolchain
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/tracewitness

$(BUILD)/tracewitness: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -pthread -Wl,--as-needed -o $@ $^ $(KERNEL_LIBS) $(CORE_LIBS)

$(BUILD)/%.o: %.c | toolchain
	@mkdir -p $(@D)
	$(CC) $(C_FLAGS) $(CPPFLAGS) $(CFLAGS) -MD -MP -c -o $@ $<

$(KERNEL_SOURCES:%.c=$(BUILD)/%.o): | $(SKELETONS)

# bpftool's linker drops the DWARF, which would otherwise be embedded.
$(BUILD)/bpf/%.bpf.o: bpf/%.bpf.c | toolchain
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -MMD -MP -MT $@ -MF $(@:.o=.d) -c -o $@.full $<
	$(BPFTOOL) gen object $@ $@.full

$(BUILD)/bpf/%.skel.h: $(BUILD)/bpf/%.bpf.o
	$(BPFTOOL) gen skeleton $< name $*_bpf >$@

toolchain:
	@command -v $(CC) >/dev/null && command -v $(CLANG) >/dev/null && command -v $(BPFTOOL) >/dev/null && \
		$(PKG_CONFIG) --exists $(CORE_PACKAGES) $(KERNEL_PACKAGES) || \
		{ echo "A compiler, bpftool or a library is missing. Run: sudo make deps" >&2; exit 1; }

deps:
	@scripts/install-packages build

demo: deps
	@$(MAKE) --no-print-directory -s -j$$(nproc) all
	@scripts/demo $(BUILD)/tracewitness

clean:
	rm -rf $(BUILD)

-include packaging/packaging.mk $(wildcard user/*/*.mk) tests/tests.mk $(wildcard tests/*/*.mk)
-include $(shell find $(BUILD) -path $(BUILD)/vm -prune -o -name '*.d' -print 2>/dev/null)
