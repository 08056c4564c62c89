/* The steps of the LSTM and the GRU, as the back ends see them. */
#include "kernels/recurrent/gru.h"
#include "kernels/recurrent/lstm.h"

NT_TASKS_SIMD_KERNEL(gru);
NT_TASKS_SIMD_KERNEL(gru_back);
NT_TASKS_SIMD_KERNEL(lstm);
NT_TASKS_SIMD_KERNEL(lstm_back);
