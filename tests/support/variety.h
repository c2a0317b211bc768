/*
 * What tools/variety.c does, and the values that it draws from. Filters that test these values split its
 * events.
 */
#pragma once

/* As a descriptor, a PID or an address, none of them is valid, in 32 bits or in 64. */
static const long variety_numbers[] = { -1,         -2,         -128,        5000000,           5000001,
	                                0x7fffffff, 0x80000000, 0x15000000f, 0x7fffffffffffffff };

static const char *const variety_words[] = {
	"a",
	"",
	"sixteen-letters!",
	"ab",
	"abab",
	"b-a",
	"1ab",
	"12",
	"a*b",
	"[a]",
	"!a",
	"a\\b",
	"fifteen-letters",
	"fifteen-letters-and-more",
	"x.so",
	("a-word-that-is-much-longer-than-sixty-four-bytes-so-that-its-glob-needs-more-than-one-word-of-"
	 "state."
	 "so"),
};

/* clang-format off */
#define VARIETY_NUMERIC_CALLS(call) \
	call(getsid) call(getpgid) call(lseek) call(fsync) call(fdatasync) call(flock) call(fchdir) call(listen) \
	call(shutdown) call(ftruncate) call(fchmod) call(fchown) call(dup) call(readahead) call(fallocate) \
	call(pread64) call(pwrite64) call(readv) call(writev) call(syncfs) call(sched_getscheduler) call(getpriority) \
	call(sched_get_priority_max) call(sched_get_priority_min) call(timer_getoverrun) call(inotify_rm_watch) \
	call(tee) call(getdents64) call(accept4) call(getsockname) call(fstatfs) call(sync_file_range)
#define VARIETY_NAMED_CALLS(call) call(openat) call(faccessat) call(mkdirat) call(unlinkat) call(fchmodat) call(statx)
/* clang-format on */
