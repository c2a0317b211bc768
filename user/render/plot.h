/* Small plots for the terminal, in ASCII. */
#pragma once

#include "render/terminal.h"

/* Pads to `width`. A value above 0 always shows; NAN shows nothing. */
void plot_bar(struct terminal terminal, enum colour colour, double value, double largest, int width);

/* A bar of # for what is good, and then of X for what is bad. It is not padded. */
void plot_split_bar(struct terminal terminal, double good, double bad, double largest, int width);

/* One line for a distribution: a mark for each of `count` buckets, denser where it holds more. */
void plot_strip(struct terminal terminal, const int64_t *buckets, size_t count);
