#include "mpi/external32.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the conversions reverse bytes");

WEFT_INLINE void reverse(char *to, const char *from, int64_t bytes)
{
    for (int64_t i = 0; i < bytes; i++)
        to[i] = from[bytes - 1 - i];
}

WEFT_INLINE void reverse_each(char *to, const char *from, int64_t count, int64_t bytes)
{
    for (int64_t i = 0; i < count; i++)
        reverse(to + i * bytes, from + i * bytes, bytes);
}

#if defined(__x86_64__)
/* x87's extended format differs from the IEEE quadruple precision that external32 has. */
static void convert_extended(int64_t count, char *native, char *external, bool encode)
{
    for (int64_t at = 0; at < 16 * count; at += 16) {
        long double extended = 0;
        __float128 quad;
        if (encode) {
            memcpy(&extended, native + at, 16);
            quad = extended;
            reverse(external + at, (char *)&quad, 16);
        } else {
            reverse((char *)&quad, external + at, 16);
            extended = (long double)quad;
            memcpy(native + at, &extended, 16);
        }
    }
}
#endif

/* Integers that are narrower outside. */
static void convert_narrowed(const weft_type *type, int64_t count, char *native, char *external, bool encode)
{
    int64_t size = weft_type_size(type), narrow = type->external_size;
    for (int64_t i = 0; i < count; i++, native += size, external += narrow) {
        if (encode) {
            reverse(external, native, narrow);
        } else {
            memset(native, type->element <= WEFT_I128 && external[0] & 0x80 ? 0xff : 0, (size_t)size);
            reverse(native, external, narrow);
        }
    }
}

static void convert_basic(const weft_type *type, int64_t count, char *native, char *external, bool encode)
{
    int64_t halves = type->category == WEFT_COMPLEX ? 2 : 1, bytes = weft_type_size(type) / halves;
    char *to = encode ? external : native, *from = encode ? native : external;
#if defined(__x86_64__)
    if (type->element == WEFT_FLONG || type->element == WEFT_CLONG) {
        convert_extended(count * halves, native, external, encode);
        return;
    }
#endif
    if (type->external_size != weft_type_size(type))
        convert_narrowed(type, count, native, external, encode);
    else if (bytes == 4)
        reverse_each(to, from, count * halves, 4);
    else if (bytes == 8)
        reverse_each(to, from, count * halves, 8);
    else
        reverse_each(to, from, count * halves, bytes);
}

void weft_external32_convert(const weft_type *type, int64_t count, char *native, char *external, bool encode)
{
    if (!weft_type_size(type))
        return;
    if (type->basic && !type->basic->parts) {
        convert_basic(type->basic, count * type->elements, native, external, encode);
        return;
    }
    for (int64_t i = 0; i < count; i++)
        for (const weft_part *part = type->parts; part < type->parts + type->part_count; part++) {
            weft_external32_convert(part->type, part->count, native, external, encode);
            native += part->count * weft_type_size(part->type);
            external += part->count * part->type->external_size;
        }
}
