/* Tallies, merges and lists the stretches. */
#include "tools/neurotick/report/timeline.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/support/memory.h"

size_t timeline_reserve(timeline *t, size_t count) {
    t->width += count;
    return t->width - count;
}

static void clear_row(timeline *t) {
    for (size_t i = 0; i < t->width; ++i)
        t->row[i] = NAN;
}

bool timeline_open(timeline *t) {
    t->row = nt_allocate(t->width, sizeof *t->row);
    t->latest = nt_allocate(LATEST_TICKS * t->width, sizeof *t->latest);
    t->tallies = nt_allocate(STRETCHES * t->width, sizeof *t->tallies);
    t->used = 1;
    t->stride = 1;
    if (t->row)
        clear_row(t);
    return t->row && t->latest && t->tallies;
}

static tally *tallies_of(const timeline *t, uint32_t place) {
    return t->tallies + place * t->width;
}

static void join(tally *into, tally more) {
    if (!more.count)
        return;
    into->least = into->count && into->least < more.least ? into->least : more.least;
    into->greatest = into->count && into->greatest > more.greatest ? into->greatest : more.greatest;
    into->sum += more.sum;
    into->count += more.count;
}

/* Returns the place that is free now. The first stretch always stays at place 0. */
static uint32_t merge_a_pair(timeline *t) {
    if (!t->merges_left) {
        t->merges_left = STRETCHES / 2;
        t->merging = 0;
        t->stride *= 2;
    }
    stretch *kept = &t->stretches[t->merging];
    const uint32_t freed = kept->next;
    for (size_t i = 0; i < t->width; ++i)
        join(tallies_of(t, t->merging) + i, tallies_of(t, freed)[i]);
    kept->ticks += t->stretches[freed].ticks;
    t->merging = kept->next = t->stretches[freed].next;
    --t->merges_left;
    memset(tallies_of(t, freed), 0, t->width * sizeof *t->tallies);
    return freed;
}

void timeline_add(timeline *t) {
    if (t->stretches[t->newest].ticks == t->stride) {
        const uint32_t place = t->used < STRETCHES ? t->used++ : merge_a_pair(t);
        t->stretches[t->newest].next = place;
        t->stretches[place] = (stretch){0};
        t->newest = place;
    }
    ++t->stretches[t->newest].ticks;
    tally *tallies = tallies_of(t, t->newest);
    for (size_t i = 0; i < t->width; ++i) {
        const float value = t->row[i];
        join(&tallies[i], (tally){value, value, value, isfinite(value) ? 1 : 0});
    }
    memcpy(t->latest + t->ticks++ % LATEST_TICKS * t->width, t->row, t->width * sizeof *t->row);
    clear_row(t);
}

tally timeline_total(const timeline *t, size_t series) {
    tally total = {0};
    for (uint32_t place = 0; place < t->used; ++place)
        join(&total, tallies_of(t, place)[series]);
    return total;
}

json_t *appended(json_t *list, json_t *item) {
    if (json_array_append_new(list, item) == 0)
        return list;
    json_decref(list);
    return NULL;
}

json_t *timeline_stretches_json(const timeline *t) {
    json_t *list = json_array();
    for (uint32_t i = 0, place = 0; t->ticks && i < t->used; ++i, place = t->stretches[place].next)
        list = appended(list, json_integer((json_int_t)t->stretches[place].ticks));
    return list;
}

json_t *timeline_series_json(const timeline *t, size_t series) {
    json_t *least = json_array();
    json_t *mean = json_array();
    json_t *greatest = json_array();
    json_t *latest = json_array();
    for (uint32_t i = 0, place = 0; t->ticks && i < t->used;
         ++i, place = t->stretches[place].next) {
        const tally own = tallies_of(t, place)[series];
        least = appended(least, nt_json_number(own.count ? own.least : NAN));
        mean = appended(mean, nt_json_number(own.count ? own.sum / (double)own.count : NAN));
        greatest = appended(greatest, nt_json_number(own.count ? own.greatest : NAN));
    }
    for (uint64_t tick = t->ticks > LATEST_TICKS ? t->ticks - LATEST_TICKS : 0; tick < t->ticks;
         ++tick)
        latest =
            appended(latest, nt_json_number(t->latest[tick % LATEST_TICKS * t->width + series]));
    return json_pack("{sosososo}", "least", least, "mean", mean, "greatest", greatest, "latest",
                     latest);
}

void timeline_release(timeline *t) {
    free(t->row);
    free(t->latest);
    free(t->tallies);
}
