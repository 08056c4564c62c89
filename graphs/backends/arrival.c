/* Marks a frame's outputs, and looks for the marks. */
#include "graphs/backends/arrival.h"

#include <string.h>

#include "graphs/backends/bus.h"

#define LINE_WORDS (NT_CACHE_LINE / sizeof(uint32_t))
#define LINES_AHEAD 24
#define LINES_AT_A_TIME 16

static void add_range(nt_output_words *words, size_t offset, size_t bytes) {
    words->ranges[words->count++] =
        (nt_word_range){offset / sizeof(uint32_t), (offset + bytes) / sizeof(uint32_t)};
}

bool nt_output_words_list(nt_output_words *words, const nt_plan *plan) {
    size_t exports = 0;
    for (const nt_export *export = plan->exports; export; export = export->next)
        ++exports;
    words->signals = plan->signals;
    words->ranges = nt_allocate(2 * exports, sizeof *words->ranges);
    if (!words->ranges || nt_plan_ships_any(plan))
        return words->ranges;
    /* Spikes go first: they are written early, and take the longest to look through. */
    for (int spikes = 1; spikes >= 0; --spikes) {
        for (const nt_export *export = plan->exports; export; export = export->next) {
            if ((export->kind == NT_EXPORT_SPIKES) == spikes)
                add_range(words, export->offset,
                          export->signal ? export->signal->bytes : export->tensor->bytes);
        }
    }
    for (const nt_signal *signal = plan->signals; signal; signal = signal->next) {
        if (signal->late)
            add_range(words, signal->late->output_offset, signal->late->words * sizeof(uint32_t));
        words->late_count += signal->late != NULL;
    }
    return true;
}

void nt_output_words_mark(const nt_output_words *words, char *outputs) {
    for (size_t i = 0; i < words->count; ++i) {
        const nt_word_range range = words->ranges[i];
        nt_bus_fill((uint32_t *)outputs + range.first, range.end - range.first, NT_NOT_ARRIVED);
    }
}

/* The device is outside C's memory model, and plain loads become vector ones. ThreadSanitizer,
 * which runs this against a thread, is told what the fences mean. */
static inline uint32_t look_at(const uint32_t *word) {
#ifdef __SANITIZE_THREAD__
    return __atomic_load_n(word, __ATOMIC_ACQUIRE);
#else
    return *word;
#endif
}

static inline bool any_marked(const uint32_t *words, size_t count) {
    uint32_t marked = 0;
#pragma GCC unroll 1
    for (size_t i = 0; i < count; ++i)
        marked |= look_at(words + i) == NT_NOT_ARRIVED;
    return marked;
}

static inline void fence(void) {
#ifndef __SANITIZE_THREAD__
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
#endif
}

bool nt_output_words_arrived(const nt_output_words *words, const char *outputs,
                             nt_arrival *arrival) {
    size_t lines = 0;
    const size_t ranges = words->count - (arrival->armed ? 0 : words->late_count);
    fence();
    for (; arrival->range < ranges; ++arrival->range, arrival->word = 0) {
        nt_word_range range = words->ranges[arrival->range];
        const uint32_t *first = (const uint32_t *)outputs + range.first;
        size_t count = range.end - range.first;
        for (; arrival->word + LINE_WORDS <= count; arrival->word += LINE_WORDS) {
            if (++lines > LINES_AT_A_TIME || any_marked(first + arrival->word, LINE_WORDS))
                return false;
            __builtin_prefetch(first +
                               nt_min_size(arrival->word + LINES_AHEAD * LINE_WORDS, count));
        }
        if (any_marked(first + arrival->word, count - arrival->word))
            return false;
    }
    fence();
    return words->count;
}

/* It takes the words in pairs, since a processor cannot predict where each one's bits end. */
static void join(const nt_late_spikes *late, const char *bits, uint32_t *port) {
    for (size_t pair = 0; pair < late->words / 2; ++pair) {
        uint64_t left = 0;
        memcpy(&left, bits + pair * sizeof left, sizeof left);
        for (; left; left &= left - 1) {
            const uint32_t neuron = late->neurons[64 * pair + (size_t)__builtin_ctzll(left)];
            port[neuron / 32] |= 1U << neuron % 32;
        }
    }
}

void nt_output_words_join(const nt_output_words *words, char *outputs) {
    for (const nt_signal *signal = words->signals; words->late_count && signal;
         signal = signal->next) {
        if (signal->late)
            join(signal->late, outputs + signal->late->output_offset,
                 (uint32_t *)(outputs + signal->output_offset));
    }
}
