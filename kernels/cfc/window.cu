/* A whole window of a narrow cell: a block for each stream, with w_rec in its registers.
 *
 * Eight lanes share four units, each lane taking an eighth of the inputs. That keeps both the reads
 * of shared memory and the shuffles few. Afterwards each pair of lanes has one unit's sum. */
#include "kernels/cfc/cfc.h"

#include "kernels/support/block.cuh"
#include "kernels/support/gate.cuh"

namespace {

/* Steps whose loads are under way, since a load takes longer than a step. */
constexpr unsigned AHEAD = 4;

__device__ uint32_t own_unit() {
    return threadIdx.x / 2;
}

/* Four weights of a row, with zeros past the edges. The kernel before writes no weights, so they
 * are loaded while it ends. */
__device__ float4 load_quad(const nt_cfc_arguments &a, uint32_t row, uint32_t column) {
    if (row >= a.units || column >= a.units)
        return {};
    const float *from = a.w_rec + (row * a.units + column);
    if (a.units % 4 == 0)
        return __ldcg(reinterpret_cast<const float4 *>(from));
    auto at = [&](uint32_t i) { return column + i < a.units ? __ldcg(from + i) : 0; };
    return {at(0), at(1), at(2), at(3)};
}

/* Slot r holds the weights of the unit own_unit() ^ r, so all lanes pass on the same slots. */
template <unsigned WIDTH>
struct matrix {
    static constexpr unsigned QUADS = WIDTH / 32;
    float weights[4][QUADS][4];

    static __device__ uint32_t first_input(unsigned quad) {
        return quad * 32 + threadIdx.x % 8 * 4;
    }

    __device__ void load(const nt_cfc_arguments &a) {
#pragma unroll
        for (unsigned n = 0; n < 4 * QUADS; ++n) {
            const float4 quad = load_quad(a, own_unit() ^ n % 4, first_input(n / 4));
            float(&to)[4] = weights[n % 4][n / 4];
            to[0] = quad.x;
            to[1] = quad.y;
            to[2] = quad.z;
            to[3] = quad.w;
        }
    }

    __device__ void load_transposed(const nt_cfc_arguments &a) {
#pragma unroll
        for (unsigned n = 0; n < 4 * QUADS; ++n) {
            float4 quad = load_quad(a, first_input(n / 4) + n % 4, own_unit() & ~3U);
            quad = own_unit() & 1 ? float4{quad.y, quad.x, quad.w, quad.z} : quad;
            quad = own_unit() & 2 ? float4{quad.z, quad.w, quad.x, quad.y} : quad;
            weights[0][n / 4][n % 4] = quad.x;
            weights[1][n / 4][n % 4] = quad.y;
            weights[2][n / 4][n % 4] = quad.z;
            weights[3][n / 4][n % 4] = quad.w;
        }
    }

    struct share {
        float4 quads[QUADS];
    };

    /* A lane's part of a vector in shared memory. */
    static __device__ share read(const float *vector) {
        share s;
#pragma unroll
        for (unsigned q = 0; q < QUADS; ++q)
            s.quads[q] = *reinterpret_cast<const float4 *>(vector + first_input(q));
        return s;
    }

    /* The own unit's element of the product with that vector. */
    __device__ float times(const share &vector) const {
        float sums[4] = {};
#pragma unroll
        for (unsigned q = 0; q < QUADS; ++q) {
            const float values[] = {vector.quads[q].x, vector.quads[q].y, vector.quads[q].z,
                                    vector.quads[q].w};
#pragma unroll
            for (unsigned n = 0; n < 16; ++n)
                sums[n % 4] = fmaf(weights[n % 4][q][n / 4], values[n / 4], sums[n % 4]);
        }
        float sum =
            (sums[0] + __shfl_xor_sync(NT_ALL_LANES, sums[1], 2)) +
            (__shfl_xor_sync(NT_ALL_LANES, sums[2], 4) + __shfl_xor_sync(NT_ALL_LANES, sums[3], 6));
        return sum + __shfl_xor_sync(NT_ALL_LANES, sum, 1);
    }
};

/* Where a thread's unit is in the tensors. A unit past the width reads the last one's values. */
struct cursor {
    bool real;
    uint32_t unit;
    uint32_t first;
    uint32_t stride;

    __device__ explicit cursor(const nt_cfc_arguments &a)
        : real(own_unit() < a.units), unit(min(own_unit(), a.units - 1)),
          first(blockIdx.x * a.units + unit), stride(a.streams * a.units) {}

    __device__ uint32_t at(uint32_t step) const {
        return first + step * stride;
    }
};

/* Calls visit(slot, step) for each step. With no test between the steps of a round, the compiler
 * can fill one's waits with another's loads and stores. */
template <class Visit>
__device__ void for_steps(uint32_t steps, Visit visit) {
    uint32_t base = 0;
#pragma unroll 1
    for (; base + AHEAD <= steps; base += AHEAD) {
#pragma unroll
        for (unsigned slot = 0; slot < AHEAD; ++slot)
            visit(slot, base + slot);
    }
#pragma unroll
    for (unsigned slot = 0; slot + 1 < AHEAD; ++slot) {
        if (base + slot < steps)
            visit(slot, base + slot);
    }
}

/* tanhf with no branch: a series near 0, where the other form would lose digits. */
__device__ float tanh_of(float x) {
    const float square = x * x;
    const float near = fmaf(
        x * square,
        fmaf(square, fmaf(square, fmaf(square, 62.0F / 2835, -17.0F / 315), 2.0F / 15), -1.0F / 3),
        x);
    float power = 0;
    float inverse = 0;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x * 2.88539008F));
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(power + 1));
    return square < 0.1F ? near : fmaf(inverse, -2, 1);
}

template <unsigned WIDTH, bool VARYING_DT>
__global__ void __launch_bounds__(2 * WIDTH, 2)
    forward(const __grid_constant__ nt_cfc_arguments a, nt_gate) {
    __shared__ alignas(16) float states[2][WIDTH];
    const cursor c(a);
    const bool even = threadIdx.x % 2 == 0;
    matrix<WIDTH> w_rec;
    w_rec.load(a);
    const float tau = __ldcg(a.tau + c.unit);
    const float fixed_uptake = nt_cfc_uptake(a.period, tau);
    nt_await_earlier();

    float drives[AHEAD];
    float dts[AHEAD];
    auto fetch = [&](unsigned slot, uint32_t step) {
        step = min(step, a.steps - 1);
        drives[slot] = a.drive[c.at(step)];
        dts[slot] = VARYING_DT ? a.dt[step * a.streams + blockIdx.x] : 0;
    };
#pragma unroll
    for (unsigned slot = 0; slot < AHEAD; ++slot)
        fetch(slot, slot);
    float h = a.state[c.first];
    h = c.real && a.clocks[blockIdx.x].age ? h : 0;
    /* A step's results are stored during the next one, while it waits for shared memory. */
    float *const results = even ? a.h : a.drive;
    const bool keeps_previous = c.real && even && a.previous;
    float s = 0;
    for_steps(a.steps, [&](unsigned slot, uint32_t step) {
        if (even)
            states[slot % 2][own_unit()] = h;
        __syncthreads();
        const auto state = w_rec.read(states[slot % 2]);
        if (c.real && step)
            results[c.at(step - 1)] = even ? h : s;
        if (keeps_previous)
            a.previous[c.at(step)] = h;
        const float drive = drives[slot];
        const float uptake = VARYING_DT ? nt_cfc_uptake(fmaxf(dts[slot], 0), tau) : fixed_uptake;
        fetch(slot, step + AHEAD);
        s = tanh_of(w_rec.times(state) + drive);
        h = fmaf(c.real ? uptake : 0, s - h, h);
    });
    if (c.real)
        results[c.at(a.steps - 1)] = even ? h : s;
}

template <unsigned WIDTH, bool VARYING_DT>
__global__ void __launch_bounds__(2 * WIDTH, 2)
    backward(const __grid_constant__ nt_cfc_arguments a, nt_gate) {
    __shared__ alignas(16) float drive_gradients[2][WIDTH];
    const cursor c(a);
    const bool even = threadIdx.x % 2 == 0;
    matrix<WIDTH> w_rec;
    w_rec.load_transposed(a);
    const float tau = __ldcg(a.tau + c.unit);
    float uptake = nt_cfc_uptake(a.period, tau);
    float decay_slope = nt_cfc_decay_slope(a.period, tau);
    nt_await_earlier();

    struct {
        float gradient, s, previous, dt;
    } loaded[AHEAD];
    auto fetch = [&](unsigned slot, uint32_t back) {
        const uint32_t step = a.steps - 1 - min(back, a.steps - 1);
        const uint32_t i = c.at(step);
        loaded[slot] = {a.gradient[i], a.drive[i], a.previous[i],
                        VARYING_DT ? a.dt[step * a.streams + blockIdx.x] : 0};
    };
#pragma unroll
    for (unsigned slot = 0; slot < AHEAD; ++slot)
        fetch(slot, slot);
    __syncwarp();
    float carry = 0;
    float tau_gradient = 0;
    for_steps(a.steps, [&](unsigned slot, uint32_t back) {
        const auto now = loaded[slot];
        if constexpr (VARYING_DT) {
            uptake = nt_cfc_uptake(fmaxf(now.dt, 0), tau);
            decay_slope = nt_cfc_decay_slope(fmaxf(now.dt, 0), tau);
        }
        const float g = now.gradient + carry;
        const float drive_gradient = g * (c.real ? uptake * fmaf(-now.s, now.s, 1) : 0);
        if (even)
            drive_gradients[slot % 2][own_unit()] = drive_gradient;
        __syncthreads();
        const auto gradients = w_rec.read(drive_gradients[slot % 2]);
        if (c.real && !even)
            a.drive[c.at(a.steps - 1 - back)] = drive_gradient;
        tau_gradient = fmaf(g * (now.previous - now.s), decay_slope, tau_gradient);
        fetch(slot, back + AHEAD);
        carry = w_rec.times(gradients) + fmaf(-g, uptake, g);
    });
    if (c.real && even)
        a.tau_gradients[c.first] = tau_gradient;
}

template <unsigned WIDTH>
nt_launch launch_width(const nt_cfc_arguments &a, bool back) {
    const auto function = back ? (a.dt ? backward<WIDTH, true> : backward<WIDTH, false>)
                               : (a.dt ? forward<WIDTH, true> : forward<WIDTH, false>);
    return nt_launch_early(function, a.streams, 2 * WIDTH);
}

nt_launch launch_window(const void *arguments, bool back) {
    const auto &a = *static_cast<const nt_cfc_arguments *>(arguments);
    return a.units <= 64 ? launch_width<64>(a, back) : launch_width<NT_CFC_WINDOW_UNITS>(a, back);
}

} // namespace

nt_launch nt_cfc_window_cuda(const void *arguments, const nt_target *) {
    return launch_window(arguments, false);
}

nt_launch nt_cfc_window_back_cuda(const void *arguments, const nt_target *) {
    return launch_window(arguments, true);
}
