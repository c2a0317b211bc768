#include "capture/preemption.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/bpf.h"
#include "capture/host.h"
#include "preemption.skel.h"
#include "shared.h"

#define TICK_US 100
#define MOST_TRIES 20

struct trial {
	struct preemption_bpf *skeleton;
	atomic_int ticker_state; /* 1 once it runs in real time, -1 if it cannot */
	atomic_bool over;
};

static void *tick(void *context)
{
	struct trial *trial = context;
	bool real_time = pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){ 2 }) == 0;

	run_program(trial->skeleton->progs.introduce, true, 0, 0);
	trial->ticker_state = real_time ? 1 : -1;
	/* The naps grow, so that even on a slow machine the prober gets to run. */
	for (useconds_t nap = TICK_US; real_time && !trial->over; nap += TICK_US) {
		usleep(nap);
		trial->skeleton->bss->ticks++;
	}
	return NULL;
}

/*
 * The ticker inherits this thread's one CPU. This one is real-time too, because the scheduler lifts a starved
 * ordinary thread above the ticker, which would look like a kernel that never preempts.
 */
static void *try_to_be_preempted(void *context)
{
	struct trial *trial = context;

	if (pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){ 1 }) ||
	    !pin_to_cpu(0, sched_getcpu()))
		return NULL;

	GThread *ticker = g_thread_new("tw-probe", tick, trial);

	run_program(trial->skeleton->progs.introduce, false, 0, 0);
	while (!trial->ticker_state)
		usleep(TICK_US);
	for (int try = 0; try < MOST_TRIES && trial->ticker_state > 0 && !trial->skeleton->bss->result; try++)
		waitpid(getpid(), NULL, WNOHANG);
	trial->over = true;
	g_thread_join(ticker);
	return NULL;
}

bool probe_preemption(struct preemption *preemption, GError **error)
{
	struct trial trial = { 0 };

	/* Kernels made system call tracepoints preemptible first. Before that, none was. */
	*preemption = (struct preemption){ .in_syscalls = kernel_has("tracepoint_ext", BTF_KIND_STRUCT) };
	if (!preemption->in_syscalls)
		return true;
	trial.skeleton = preemption_bpf__open();
	/* A second program makes detaching wait for RCU. Only CONFIG_PREEMPT_RCU brings this function. */
	if (trial.skeleton && kernel_has("rcu_read_unlock_special", BTF_KIND_FUNC))
		bpf_program__set_autoload(trial.skeleton->progs.look_back, false);
	if (!trial.skeleton || preemption_bpf__load(trial.skeleton) ||
	    preemption_bpf__attach(trial.skeleton)) {
		fail_bpf(error, "cannot load a BPF program");
		preemption_bpf__destroy(trial.skeleton);
		return false;
	}
	g_thread_join(g_thread_new("tw-probe", try_to_be_preempted, &trial));
	/* Wrongly assuming preemption costs only speed. */
	preemption->anywhere = trial.skeleton->bss->result != PREEMPTION_NEVER;
	preemption_bpf__destroy(trial.skeleton);
	return true;
}
