/* Attributes that users cache on communicators, datatypes and windows. */
#pragma once

#include "mpi/errors.h"

/* Runs the copy callbacks. On failure, TO is left with no attributes. */
int weft_attributes_copy(weft_subject *from, weft_subject *to);

/* Runs the delete callbacks, newest first. It stops at one that fails. */
int weft_attributes_clear(weft_subject *subject);

/* Fortran's attributes are numbers. C sees the address of one, and Fortran sees C's pointers as numbers.
 * The first marks a new key, and the second an attribute just set. The last is false for a predefined key. */
void weft_keyval_take_numbers(int key);
void weft_attribute_make_number(weft_subject *subject, int key);
bool weft_attribute_as_number(weft_subject *subject, int key, void **value);
