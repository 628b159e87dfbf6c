/* Attributes that users cache on communicators, datatypes and windows. */
#pragma once

#include "mpi/errors.h"

/* Runs the copy callbacks. On failure, TO is left with no attributes. */
int weft_attributes_copy(weft_subject *from, weft_subject *to);

/* Runs the delete callbacks, newest first. It stops at one that fails. */
int weft_attributes_clear(weft_subject *subject);
