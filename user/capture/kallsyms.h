/* Where the running kernel's functions lie. */
#pragma once

#include "filter/compile.h"

function_finder find_kernel_function;
