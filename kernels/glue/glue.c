/* The glue kernels, as the back ends see them. */
#include "kernels/glue/count.h"
#include "kernels/glue/filter.h"
#include "kernels/glue/gravity.h"
#include "kernels/glue/history.h"
#include "kernels/glue/map.h"
#include "kernels/glue/moments.h"
#include "kernels/glue/phase.h"
#include "kernels/glue/previous.h"
#include "kernels/glue/shuffle.h"

NT_TASKS_SIMD_KERNEL(map);
NT_TASKS_SIMD_KERNEL(shuffle);
NT_TASKS_KERNEL(shuffle_back);
NT_TASKS_KERNEL(count);
NT_TASKS_KERNEL(history);
NT_TASKS_KERNEL(history_back);
NT_TASKS_KERNEL(moments);
NT_TASKS_KERNEL(filter);
NT_TASKS_KERNEL(filter_back);
NT_TASKS_KERNEL(gravity);
NT_TASKS_KERNEL(phase);
NT_TASKS_KERNEL(previous);
