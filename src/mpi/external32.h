/* The portable representation "external32": big-endian, with fixed sizes. */
#pragma once

#include "mpi/type.h"

/* Converts COUNT of TYPE from NATIVE, where they are packed, to EXTERNAL; or, unless ENCODE, back. */
void weft_external32_convert(const weft_type *type, int64_t count, char *native, char *external, bool encode);
