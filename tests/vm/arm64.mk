# A cross build against Debian's arm64 libraries, which are unpacked under build/ and not installed.
ARM64_SYSROOT = $(abspath $(BUILD))/vm/sysroot-arm64
ARM64_KERNEL ?= 6.12-arm64

.PHONY: arm64 test-vm-arm64

arm64:
	@scripts/install-packages build vm arm64
	@tests/vm/fetch sysroot-arm64 $(ARM64_SYSROOT)
	@PKG_CONFIG_SYSROOT_DIR=$(ARM64_SYSROOT) \
		PKG_CONFIG_LIBDIR=$(ARM64_SYSROOT)/usr/lib/aarch64-linux-gnu/pkgconfig:$(ARM64_SYSROOT)/usr/share/pkgconfig \
		$(MAKE) --no-print-directory -s -j$$(nproc) BUILD=$(BUILD)/arm64 SYSROOT=$(ARM64_SYSROOT) \
		CC="aarch64-linux-gnu-gcc --sysroot=$(ARM64_SYSROOT)" $(LIVE_PROGRAMS:$(BUILD)/%=$(BUILD)/arm64/%)

test-vm-arm64: arm64
	@tests/tally "tests/vm/boot $(BUILD) $(ARM64_KERNEL) 4 'live $(ONLY)'"
