/* Small plots for the terminal, in ASCII. */
#pragma once

#include "render/terminal.h"

/* Pads to `width`. A value above 0 always shows; NAN shows nothing. */
void plot_bar(struct terminal terminal, enum colour colour, double value, double largest, int width);

/* A bar of # for what is good, and then of X for what is bad. It is not padded. */
void plot_split_bar(struct terminal terminal, double good, double bad, double largest, int width);
