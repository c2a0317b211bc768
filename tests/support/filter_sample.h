/* A made-up event with a field of every kind. */
#pragma once

#include <stdint.h>

struct sample {
	uint32_t header, pid, count;
	int8_t small, odd[3];
	uint64_t wide, fd, text;
	char name[16];
	uint32_t path, mask;
	uint64_t mask_bits;
	char path_text[16];
};

#define SAMPLE                                                                                        \
	{                                                                                             \
		0, 42, 7, -2, { 0 }, UINT64_MAX, 3, 0, "kworker/0:1", 10 << 16 | 72, 8 << 16 | 64, 6, \
			"/lib/a.so"                                                                   \
	}

#define SAMPLE_FORMAT                                                       \
	"name: sample\nID: 9\nformat:\n"                                    \
	"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n"          \
	"\tfield:unsigned int count;\toffset:8;\tsize:4;\tsigned:0;\n"      \
	"\tfield:s8 small;\toffset:12;\tsize:1;\tsigned:1;\n"               \
	"\tfield:u8 odd[3];\toffset:13;\tsize:3;\tsigned:0;\n"              \
	"\tfield:unsigned long wide;\toffset:16;\tsize:8;\tsigned:0;\n"     \
	"\tfield:int fd;\toffset:24;\tsize:8;\tsigned:0;\n"                 \
	"\tfield:const char * text;\toffset:32;\tsize:8;\tsigned:0;\n"      \
	"\tfield:char name[16];\toffset:40;\tsize:16;\tsigned:0;\n"         \
	"\tfield:__data_loc char[] path;\toffset:56;\tsize:4;\tsigned:0;\n" \
	"\tfield:__data_loc cpumask_t mask;\toffset:60;\tsize:4;\tsigned:0;\n"
