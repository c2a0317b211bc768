/* Draws one edge of the window, exactly if the kernel allows. bpf/edge.bpf.h has the other half. */
#pragma once

#include "capture/fence.h"

struct edge_tools {
	struct witness *witness;
	struct fences *fences;
	struct journal *journal;
	const struct evidence *evidence;
	slow_edge_hook *before_slow_edge;
	void *context;
};

/* Adds a checkpoint for every CPU. The fences must not be on patrol. */
void draw_edge(const struct edge_tools *tools, struct edge *edge);
