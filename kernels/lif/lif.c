/* The LIF kernels, as the back ends see them. */
#include "kernels/lif/driven.h"

NT_EXACT_KERNEL(lif_sweep, nt_lif_arguments);
NT_EXACT_KERNEL(lif_spread, nt_lif_arguments);
NT_EXACT_KERNEL(lif_deliver, nt_lif_arguments);
NT_EXACT_KERNEL(lif_refresh, nt_lif_arguments);
NT_KERNEL(lif_driven, NT_SAME_BUILDS(NULL));
