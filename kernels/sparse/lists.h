/* Turns one view, as indices or as spikes, into lists with no gaps. A sample is one view of one
 * row. */
#ifndef NT_KERNELS_SPARSE_LISTS_H
#define NT_KERNELS_SPARSE_LISTS_H

#include "kernels/support/tasks.h"

NT_BEGIN_C

typedef struct nt_lists {
    uint32_t samples;
    uint32_t max;       /* the longest that a list can be */
    uint32_t *lengths;  /* [samples] */
    uint32_t *features; /* [samples, max] */
} nt_lists;

typedef struct nt_list_arguments {
    uint32_t view;
    uint32_t views;
    uint32_t words; /* of one row */
    uint32_t below; /* any other index is skipped */
    bool spikes;
    const void *from;
    nt_lists to;
} nt_list_arguments;

/* The features that one word stands for: `first` plus the position of each set bit. */
typedef struct nt_word_features {
    uint32_t first;
    uint32_t bits;
} nt_word_features;

NT_SHARED nt_word_features nt_features_in(const nt_list_arguments *a, size_t row, uint32_t word) {
    nt_word_features found = {32 * word, 0};
    if (a->spikes) {
        const uint32_t left = a->below - found.first;
        found.bits = ((const nt_word *)a->from)[row * a->words + word] &
                     (left < 32 ? (1U << left) - 1 : ~0U);
        return found;
    }
    const float index = ((const float *)a->from)[row * a->words + word];
    found.bits = index >= 0 && index < (float)a->below;
    found.first = found.bits ? (uint32_t)index : 0;
    return found;
}

NT_SHARED size_t nt_list_tasks(const nt_list_arguments *a) {
    return a->to.samples / a->views;
}

/* Each lane has a run of the words, so the list keeps their order. */
NT_SHARED void nt_list_task(const nt_list_arguments *a, size_t row) {
    const size_t sample = row * a->views + a->view;
    const uint32_t share = (a->words + NT_LANE_STEP - 1) / NT_LANE_STEP;
    const uint32_t begin = NT_LANE * share;
    const uint32_t end = (uint32_t)nt_min_size(begin + share, a->words);
    uint32_t length = 0;
    /* NOLINTNEXTLINE(clang-analyzer-deadcode.DeadStores): a CPU has no earlier lanes */
    for (uint32_t word = begin; NT_LANE_STEP > 1 && word < end; ++word)
        length += nt_count_bits(nt_features_in(a, row, word).bits);
    length = nt_sum_of_earlier_lanes(length);
    for (uint32_t word = begin; word < end; ++word) {
        for (nt_word_features found = nt_features_in(a, row, word); found.bits;
             found.bits &= found.bits - 1)
            a->to.features[sample * a->to.max + length++] = found.first + nt_lowest_bit(found.bits);
    }
    if (NT_LANE + 1 == NT_LANE_STEP)
        a->to.lengths[sample] = length;
}

NT_KERNEL_DECLARE(list);

NT_END_C

#endif
