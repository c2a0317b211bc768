/* When the recorder, its disk or its bundle comes to harm. */
#include "live/harness.h"

#include <signal.h>

#define UNTIL(condition) "for i in $(seq 600); do " condition " && break; sleep 0.1; done; "

static void mount_disk(const char *size)
{
	afterwards("umount disk");
	must("mkdir disk && mount -t tmpfs -o size=%s none disk && ln -s disk/bundle bundle", size);
}

TEST(signals_end_with_a_whole_bundle)
{
	static const char *const signals[] = { "INT", "TERM", "HUP" };

	for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
		json_t *report = record("-e $G -- sh -c 'load 1000; kill -%s $PPID; sleep 100'", signals[i]);

		expect_verdict(report, "complete");
		expect_equal(number(report, "retained"), 1000);
		assert_string_equal(text(report, "manifest.ended_by"), "signal");
	}
}

TEST(a_killed_recorder_stops_tracing_and_can_be_salvaged)
{
	int recorder = background("tracewitness record -B $B -o bundle -e $G");

	afterwards("rmdir $I-other");
	must("mkdir $I-other; " UNTIL("test -e bundle/evidence.json") "load -c 1 3000; sleep 1.5");
	expect_refusal(shell("tracewitness check bundle"), "still being recorded");
	must("tracewitness doctor --clean; test $(cat $I/tracing_on) = 1");
	kill(recorder, SIGKILL);
	must("sleep 1; test $(cat $I/tracing_on) = 0");

	json_t *report = judged(UNTIL("tracewitness doctor | grep -q $B") "tracewitness check --json bundle");

	expect_verdict(report, "unqualified");
	expect_finding(report, "collector-error", "did not finish");
	expect_equal(number(report, "retained"), 3000);
	expect_equal(trace_cmd_count("getsid"), 3000);
	expect_refusal(shell("tracewitness record -B $B -o again -e $G -- true"), "doctor --clean");
	must("tracewitness doctor --clean && test ! -e $I && test -e $I-other");
}

TEST(doctor_leaves_a_namesake_of_a_leftover_alone)
{
	int recorder = background("tracewitness record -B $B -o bundle -e $G");

	afterwards("rmdir $I");
	must(UNTIL("test -e bundle/evidence.json"));
	kill(recorder, SIGKILL);
	must(UNTIL("rmdir $I") "mkdir $I && tracewitness doctor --clean && test -e $I");
}

TEST(a_stopped_recorder_is_a_collector_error)
{
	json_t *report = record("-b 16 -e $G -- sh -c 'load 100; kill -STOP $PPID; sleep 0.1; load -c 1 "
	                        "20000; kill -CONT $PPID'");

	expect_verdict(report, "lossy");
	expect_equal(number(report, "missing"), 20100 - trace_cmd_count("getsid"));
	expect_finding(report, "collector-error", "the recorder was stopped");
}

TEST(the_capture_stops_before_the_disk_fills)
{
	mount_disk("1m");

	json_t *report = judged("tracewitness record --json -o disk/bundle -b 256 -e raw_syscalls -- sh -c "
	                        "'until test $(cat ${TRACEWITNESS_MARKER%%/*}/tracing_on) = 0; do load -a "
	                        "99991 -r 50000 2000; done; touch finished'");

	expect_finding(report, "collector-error", "nearly full");
	expect(strcmp(text(report, "verdict"), "complete") != 0, "it did not cover the command");
	expect_equal(number(report, "retained"), trace_cmd_count(" sys_e(nter|xit): "));
	must("test -e finished");
}

TEST(a_disk_that_another_fills_loses_only_the_rest)
{
	mount_disk("4m");

	json_t *report = judged("tracewitness record --json -o disk/bundle --mode overwrite -e $G -- sh -c "
	                        "'cat /dev/zero >disk/filler; load -c 1 -a 99991 20000'");

	expect_verdict(report, "lossy");
	expect_equal(over_cpus(report, "causes.collector"), 20000 - trace_cmd_count("getsid"));
	expect_finding(report, "collector-error", "No space left");
}

TEST(a_write_error_keeps_what_was_saved)
{
	json_t *report = judged("ulimit -f 200; tracewitness record --json -o bundle -e $G -- load -c 1 -a "
	                        "99991 150000 | cat; exit 1");
	int64_t saved = trace_cmd_count("getsid");

	assert_in_range(saved, 1, 149999);
	expect_equal(over_cpus(report, "causes.collector"), 150000 - saved);
	expect_finding(report, "collector-error", "File too large");
}

TEST(a_slow_disk_is_named)
{
	afterwards("fsfreeze -u disk; umount disk");
	skip_unless(
		shell("truncate -s 64M image && mkfs.ext4 -q image && mkdir disk && mount -o loop image disk")
				->status == 0,
		"needs a loop device with ext4, to freeze");
	must("ln -s disk/bundle bundle");

	json_t *report = judged("tracewitness record --json -o disk/bundle -b 64 -e $G -- sh -c "
	                        "'fsfreeze -f disk; load -c 1 -r 200000 100000; fsfreeze -u disk'");

	expect_equal(number(report, "missing"), 100000 - trace_cmd_count("getsid"));
	expect_finding(report, "collector-error", "the disk held the recorder up");
}

static json_t *check_copy(const char *harm)
{
	return judged("rm -rf copy; cp -r bundle copy; cd copy; %s; cd ..; tracewitness check --json copy",
	              harm);
}

TEST(a_harmed_bundle_is_never_complete)
{
	expect_verdict(record("-e $G -- load -c 1 -a 99991 60000"), "complete");

	json_t *report = check_copy("truncate -s $(($(stat -c %s trace.dat) / 2)) trace.dat");

	expect_verdict(report, "lossy");
	expect_finding(report, "trace-truncated", "CPU 1 lost");
	assert_in_range(number(report, "retained"), 1, 59999);
	expect_equal(over_cpus(report, "causes.collector"), 60000 - number(report, "retained"));
	expect_equal(number(check_copy("rm trace.dat"), "missing"), 60000);
	expect_equal(number(check_copy("truncate -s 100 trace.dat"), "missing"), 60000);
	expect_finding(check_copy("echo >>trace.dat"), "bundle-altered", "trace.dat");
	expect_finding(check_copy("sed -i '$d' checkpoints.jsonl"), "bundle-altered", "checkpoints.jsonl");
	expect_verdict(check_copy("sed -i 's/\"masked\": false/\"masked\": true/' evidence.json"),
	               "unqualified");
	expect_verdict(check_copy("sed -i 's/$/\\r/' evidence.json checkpoints.jsonl"), "complete");

	expect_refusal(shell("sed -i 's/\"format\": 1,/\"format\": 2,/' copy/evidence.json; tracewitness "
	                     "check copy"),
	               "format version 2");
	expect_refusal(shell("truncate -s 500 copy/evidence.json; tracewitness check copy"), "damaged");
	expect_refusal(shell("tracewitness record -o twin -e $G -- load -c 1 -a 99991 60000; cp "
	                     "bundle/trace.dat twin; tracewitness check twin"),
	               "another capture");
	expect_verdict(judged("tracewitness check --json bundle"), "complete");
}

TEST(nothing_is_written_through_a_planted_link)
{
	must("mkdir -m 1777 shared; mkdir precious; as-user 65534 sh -c "
	     "'ln -s ../precious shared/link; mkdir shared/theirs shared/trap; ln -s ../../precious/x "
	     "shared/trap/trace.dat'");
	expect_refusal(shell("tracewitness record -o shared/link -e $G -- true"), "link");
	expect_refusal(shell("tracewitness record -o shared/link/ -e $G -- true"), "link");
	expect_refusal(shell("tracewitness record -o shared/link/bundle -e $G -- true"), "another user");
	expect_refusal(shell("tracewitness record -o shared/theirs -e $G -- true"), "another user");
	expect_refusal(shell("tracewitness record -o shared/trap -e $G -- true"), "not empty");
	expect_refusal(shell("tracewitness record -o late -e $G -- ln -s ../precious/x late/trace.dat"),
	               "File exists");
	assert_string_equal(must("ls precious"), "");
	expect_verdict(judged("ln -s precious mine; tracewitness record --json -o mine/bundle -e $G -- true"),
	               "complete");
}
