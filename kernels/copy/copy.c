/* The copy kernels, as the back ends see them. */
#include "kernels/copy/copy.h"

#include <string.h>

#include "kernels/copy/ship_spikes.h"

static void copy(const void *arguments, const nt_target *target) {
    (void)target;
    const nt_copy_arguments *a = arguments;
    memcpy(a->to, a->from, a->words * sizeof(uint32_t));
}

NT_KERNEL(copy, NT_SAME_BUILDS(copy));
NT_KERNEL(ship_spikes, {NULL});
