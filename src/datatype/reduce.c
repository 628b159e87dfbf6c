#include "datatype/reduce.h"

/* The build compiles kernels.c once for each of these. */
extern weft_kernel_table weft_kernels_base, weft_kernels_avx2, weft_kernels_avx512;

weft_kernel_table *weft_kernels = &weft_kernels_base;

#if defined(__x86_64__)
__attribute__((constructor)) static void choose_kernels(void)
{
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
        weft_kernels = &weft_kernels_avx512;
    else if (__builtin_cpu_supports("avx2"))
        weft_kernels = &weft_kernels_avx2;
}
#endif
