/* Marks a frame's outputs, and looks for the marks. */
#include "graphs/backends/arrival.h"

#include "graphs/backends/bus.h"

#define LINE_WORDS (NT_CACHE_LINE / sizeof(uint32_t))
#define LINES_AHEAD 24
#define LINES_AT_A_TIME 16

bool nt_output_words_list(nt_output_words *words, const nt_plan *plan) {
    size_t exports = 0;
    for (const nt_export *export = plan->exports; export; export = export->next)
        ++exports;
    words->ranges = nt_allocate(exports, sizeof *words->ranges);
    if (nt_plan_ships_any(plan))
        return words->ranges;
    /* Spikes go first: they are written early, and take the longest to look through. */
    for (int spikes = 1; words->ranges && spikes >= 0; --spikes) {
        for (const nt_export *export = plan->exports; export; export = export->next) {
            size_t bytes = export->signal ? export->signal->bytes : export->tensor->bytes;
            if ((export->kind == NT_EXPORT_SPIKES) == spikes)
                words->ranges[words->count++] = (nt_word_range){
                    export->offset / sizeof(uint32_t), (export->offset + bytes) / sizeof(uint32_t)};
        }
    }
    return words->ranges;
}

void nt_output_words_mark(const nt_output_words *words, char *outputs) {
    for (size_t i = 0; i < words->count; ++i) {
        const nt_word_range range = words->ranges[i];
        for (size_t word = range.first; word < range.end; ++word)
            ((uint32_t *)outputs)[word] = NT_NOT_ARRIVED;
        nt_bus_hand_over((uint32_t *)outputs + range.first,
                         (range.end - range.first) * sizeof(uint32_t));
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
    fence();
    for (; arrival->range < words->count; ++arrival->range, arrival->word = 0) {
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
