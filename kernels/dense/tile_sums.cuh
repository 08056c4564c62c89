/* The two ways in which a block's threads share the sums of a tile.
 *
 * In each, a thread has `sums[i][j]` for the tile's `row(i)` and `column(j)`. Its columns come in
 * runs of RUN neighbours. `add` takes in the product of two slabs. */
#ifndef NT_KERNELS_DENSE_TILE_SUMS_CUH
#define NT_KERNELS_DENSE_TILE_SUMS_CUH

#include "kernels/dense/slab.cuh"

/* SHARERS threads split a slab's extent, in the way that lets them read four values at once. */
template <bool BY_DEPTH, unsigned EXTENT, unsigned SHARERS>
struct nt_slab_share {
    static constexpr unsigned EACH = EXTENT / SHARERS;
    float values[EACH][4];

    /* The row or column that is a sharer's i-th. */
    static __device__ unsigned place(unsigned sharer, unsigned i) {
        return BY_DEPTH ? (i / 4 * SHARERS + sharer) * 4 + i % 4 : i * SHARERS + sharer;
    }

    /* Reads a sharer's values at four depths from `k`. */
    __device__ nt_slab_share(const nt_slab<BY_DEPTH, EXTENT> &slab, unsigned sharer, unsigned k) {
#pragma unroll
        for (unsigned i = 0; i < EACH; ++i) {
            const unsigned base = i / 4 * 4;
            const float4 quad = *reinterpret_cast<const float4 *>(
                BY_DEPTH ? &slab.at(place(sharer, base), k + i % 4)
                         : &slab.at(place(sharer, i), k));
            const float four[] = {quad.x, quad.y, quad.z, quad.w};
#pragma unroll
            for (unsigned j = 0; j < 4; ++j)
                (BY_DEPTH ? values[base + j][i % 4] : values[i][j]) = four[j];
        }
    }
};

/* By multiply-adds. */
template <bool LEFT_BY_DEPTH, bool RIGHT_BY_DEPTH, unsigned ROWS>
struct nt_plain_sums {
    static constexpr unsigned ACROSS = NT_TILE_COLUMNS / 4; /* threads along the columns */
    using Left = nt_slab_share<LEFT_BY_DEPTH, ROWS, NT_TILE_THREADS / ACROSS>;
    using Right = nt_slab_share<RIGHT_BY_DEPTH, NT_TILE_COLUMNS, ACROSS>;
    static constexpr unsigned OWN_ROWS = Left::EACH;
    static constexpr unsigned OWN_COLUMNS = Right::EACH;
    static constexpr unsigned RUN = RIGHT_BY_DEPTH ? 4 : 1;
    float sums[OWN_ROWS][OWN_COLUMNS];

    static __device__ unsigned row(unsigned i) {
        return Left::place(threadIdx.x / ACROSS, i);
    }

    static __device__ unsigned column(unsigned j) {
        return Right::place(threadIdx.x % ACROSS, j);
    }

    __device__ void add(const nt_slab<LEFT_BY_DEPTH, ROWS> &left,
                        const nt_slab<RIGHT_BY_DEPTH, NT_TILE_COLUMNS> &right) {
#pragma unroll
        for (unsigned k = 0; k < NT_SLAB_DEPTH; k += 4) {
            const Left xs(left, threadIdx.x / ACROSS, k);
            const Right ws(right, threadIdx.x % ACROSS, k);
#pragma unroll
            for (unsigned n = 0; n < 16 * OWN_ROWS; ++n) {
                const unsigned step = n / (4 * OWN_ROWS);
                const unsigned i = n / 4 % OWN_ROWS;
                sums[i][n % 4] = fmaf(xs.values[i][step], ws.values[n % 4][step], sums[i][n % 4]);
            }
        }
    }
};

/* An f32 value as the sum of two TF32 ones, which have 11 bits each. A tensor core ignores an
 * operand's last 13 bits. So `high` is cut off, which cannot overflow, and `low` is rounded. */
struct nt_split {
    uint32_t high;
    uint32_t low;
};

static inline __device__ nt_split nt_split_of(float value) {
    const uint32_t high = __float_as_uint(value) & 0xffffe000U;
    return {high, __float_as_uint(value - __uint_as_float(high)) + 0x1000U};
}

/* On tensor cores, as accurately as in f32: each product is that of the high parts, and those of
 * each high part with the other's low one. Tensor cores round their sums towards 0, so they sum one
 * slab only, and plain additions do the rest. Each warp has a quarter of the tile. */
template <bool LEFT_BY_DEPTH, bool RIGHT_BY_DEPTH, unsigned ROWS>
struct nt_tensor_sums {
    static constexpr unsigned OWN_ROWS = ROWS / 16;
    static constexpr unsigned OWN_COLUMNS = NT_TILE_COLUMNS / 8;
    static constexpr unsigned RUN = 2;
    float sums[OWN_ROWS][OWN_COLUMNS];

    static __device__ unsigned row(unsigned i) {
        return threadIdx.x / NT_WARP / 2 * (ROWS / 2) + 8 * i + nt_lane() / 4;
    }

    static __device__ unsigned first_column() {
        return threadIdx.x / NT_WARP % 2 * (NT_TILE_COLUMNS / 2);
    }

    static __device__ unsigned column(unsigned j) {
        return first_column() + j / 2 * 8 + nt_lane() % 4 * 2 + j % 2;
    }

    /* The warp adds to 16 rows and 8 columns, over a depth of 8. */
    static __device__ void multiply(float *upper, float *lower, const uint32_t (&x)[4],
                                    const uint32_t (&w)[2]) {
#if __CUDA_ARCH__ >= 900
        asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0, %1, %2, %3}, "
            "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
            : "+f"(upper[0]), "+f"(upper[1]), "+f"(lower[0]), "+f"(lower[1])
            : "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "r"(w[0]), "r"(w[1]));
#else
        (void)upper, (void)lower, (void)x, (void)w; /* no older GPU's target has `tensor_cores` */
#endif
    }

    __device__ void add(const nt_slab<LEFT_BY_DEPTH, ROWS> &left,
                        const nt_slab<RIGHT_BY_DEPTH, NT_TILE_COLUMNS> &right) {
        float part[OWN_ROWS][OWN_COLUMNS] = {};
#pragma unroll
        for (unsigned k = 0; k < NT_SLAB_DEPTH; k += 8) {
            uint32_t xs[2][OWN_ROWS / 2][4]; /* high, then low */
            uint32_t ws[2][OWN_COLUMNS / 2][2];
#pragma unroll
            for (unsigned n = 0; n < 2 * OWN_ROWS; ++n) {
                const nt_split x =
                    nt_split_of(left.at(row(n / 4 * 2 + n % 2), k + n / 2 % 2 * 4 + nt_lane() % 4));
                xs[0][n / 4][n % 4] = x.high;
                xs[1][n / 4][n % 4] = x.low;
            }
#pragma unroll
            for (unsigned n = 0; n < OWN_COLUMNS; ++n) {
                const nt_split w = nt_split_of(right.at(first_column() + n / 2 * 8 + nt_lane() / 4,
                                                        k + n % 2 * 4 + nt_lane() % 4));
                ws[0][n / 2][n % 2] = w.high;
                ws[1][n / 2][n % 2] = w.low;
            }
            constexpr unsigned PATCHES = OWN_ROWS / 2 * (OWN_COLUMNS / 2);
#pragma unroll
            for (unsigned n = 0; n < 3 * PATCHES; ++n) {
                const unsigned i = n % (OWN_ROWS / 2);
                const unsigned j = n % PATCHES / (OWN_ROWS / 2);
                multiply(&part[2 * i][2 * j], &part[2 * i + 1][2 * j], xs[n / PATCHES == 0][i],
                         ws[n / PATCHES == 1][j]);
            }
        }
#pragma unroll
        for (unsigned n = 0; n < OWN_ROWS * OWN_COLUMNS; ++n)
            sums[n / OWN_COLUMNS][n % OWN_COLUMNS] += part[n / OWN_COLUMNS][n % OWN_COLUMNS];
    }
};

#endif
