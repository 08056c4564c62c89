/* A lane's neighbouring columns of a matrix, which it reads or writes at once. */
#ifndef NT_KERNELS_SUPPORT_PACK_CUH
#define NT_KERNELS_SUPPORT_PACK_CUH

#include "kernels/support/portable.h"

template <class T, unsigned N>
struct alignas(N * sizeof(T)) nt_pack {
    T values[N];
};

template <unsigned N, class T>
static inline __device__ nt_pack<T, N> nt_pack_load(const T *matrix, size_t row, uint32_t width,
                                                    uint32_t column) {
    return *reinterpret_cast<const nt_pack<T, N> *>(matrix + row * width + column);
}

template <unsigned N, class T>
static inline __device__ void nt_pack_store(T *matrix, size_t row, uint32_t width, uint32_t column,
                                            nt_pack<T, N> pack) {
    *reinterpret_cast<nt_pack<T, N> *>(matrix + row * width + column) = pack;
}

#endif
