/* A thread for each CPU's ring that reads it, compresses it and appends it to that CPU's spool. */
#pragma once

#include "capture/witness.h"
#include "evidence/bundle.h"

enum drain_order {
	DRAIN_STREAM, /* save what is there, and go on as the ring fills */
	DRAIN_REST,   /* save what is there, and leave the ring alone */
	DRAIN_FINISH, /* tracing is off: empty the ring */
};

struct drains;

/* They begin at rest. Without a witness, their PIDs in the evidence are those of this namespace. */
struct drains *drains_start(struct witness *witness, struct tracefs_instance *instance,
                            const struct bundle *bundle, struct evidence *evidence, GError **error);
/* Returns once every one has obeyed. DRAIN_FINISH puts their counts and errors into the evidence. */
void drains_order(struct drains *drains, enum drain_order order);
void drains_stop(struct drains *drains);

int64_t drains_spool_size(const struct drains *drains, size_t index);
/* Becomes readable when the disk is nearly full. */
int drains_alarm(const struct drains *drains);
/* The space that a capture leaves free on the bundle's disk, and how much there is. */
int64_t disk_reserve(int fd, int64_t *available);
