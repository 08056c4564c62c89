/* Lists a port's spikes with few branches, since none of them could be predicted. */
#include "runtime/engine/spike_view.h"

#include <string.h>

/* A port fills whole cache lines of the frame, and its spare bits are 0. */
static uint64_t word_at(const uint32_t *bits, size_t index) {
    uint64_t word = 0;
    memcpy(&word, bits + 2 * index, sizeof word);
    return word;
}

size_t nt_spike_view_list(const nt_port_info *info, const uint32_t *bits, uint32_t *neurons,
                          size_t capacity) {
    const size_t words = nt_divide_up(info->size, 64);
    const uint32_t *steps = info->steps ? bits + nt_steps_offset(info->size) / sizeof *bits : NULL;
    size_t found = 0;
    for (size_t first = 0; first < words; first += 64) {
        uint64_t filled = 0;
        for (size_t i = 0; i < nt_min_size(64, words - first); ++i)
            filled |= (uint64_t)(word_at(bits, first + i) != 0) << i;
        for (size_t ahead = first + 128; ahead < nt_min_size(first + 192, words); ahead += 8)
            __builtin_prefetch(bits + 2 * ahead);
        for (; filled; filled &= filled - 1) {
            const size_t index = first + (size_t)__builtin_ctzll(filled);
            for (uint64_t word = word_at(bits, index); word; word &= word - 1, ++found) {
                const uint32_t neuron = (uint32_t)(64 * index) + (uint32_t)__builtin_ctzll(word);
                if (found < capacity)
                    neurons[found] = neuron;
                if (steps) /* The caller is likely to ask next, and a GPU left it in no cache. */
                    __builtin_prefetch(steps + neuron);
            }
        }
    }
    return found;
}
