#include "render/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "base/text.h"

#define QUIET_US 500000
#define REDRAW_US 100000
#define BAR_WIDTH 30

void show_progress(int64_t done, int64_t total)
{
	static GMutex lock;
	static int64_t due;
	static int drawn;
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
	int64_t now = g_get_monotonic_time();

	if (done >= total) {
		if (drawn)
			fprintf(stderr, "\r%*s\r", drawn, "");
		drawn = 0;
		due = 0;
		return;
	}
	due = due ?: now + QUIET_US;
	if (now < due)
		return;
	due = now + REDRAW_US;
	if (!isatty(STDERR_FILENO))
		return;

	double share = (double)done / (double)total;
	int filled = (int)(share * BAR_WIDTH);

	drawn = fprintf(stderr, "\rReading [%.*s%*s] %2d%% of %s", filled, "##############################",
	                BAR_WIDTH - filled, "", (int)(share * 100), size_phrase(total).text);
}
