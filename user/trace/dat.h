/* The container of trace.dat, as trace-cmd.dat.v6(5) and trace-cmd.dat.v7(5) give it. */
#pragma once

#define DAT_MAGIC "\x17\x08\x44tracing"
#define DAT_SECTION_HEADER_SIZE 16
#define DAT_COMPRESSED 1

/* An option and the section that it points to share a number. */
enum dat_id {
	DAT_OPTIONS = 0,
	DAT_DONE = 0,
	DAT_DATE = 1,
	DAT_CPUSTAT = 2,
	DAT_BUFFER = 3,
	DAT_TRACECLOCK = 4,
	DAT_UNAME = 5,
	DAT_OFFSET = 7,
	DAT_CPUCOUNT = 8,
	DAT_VERSION = 9,
	DAT_TRACEID = 11,
	DAT_TSC2NSEC = 14,
	DAT_STRINGS = 15,
	DAT_HEADER_INFO = 16,
	DAT_FTRACE_EVENTS = 17,
	DAT_EVENT_FORMATS = 18,
	DAT_KALLSYMS = 19,
	DAT_PRINTK = 20,
	DAT_CMDLINES = 21,
	DAT_BUFFER_TEXT = 22,
};

/* The instance that holds the marks of gap_marks.h. No folder of tracefs can have this name. */
#define GAPS_INSTANCE "/gaps"
