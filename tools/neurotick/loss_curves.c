/* Follows the engine's losses, and prints them. */
#include "tools/neurotick/loss_curves.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "kernels/support/memory.h"

#define FIRST_STRIDE 125
#define SPARE_CURVES 64 /* for losses that edits add */

bool loss_curves_open(loss_curves *curves, const nt_engine *engine, nt_failure *failure) {
    nt_loss loss;
    size_t count = 0;
    while (nt_loss_at(engine, count, &loss, sizeof loss))
        ++count;
    count += SPARE_CURVES;
    curves->items = nt_allocate(count, sizeof *curves->items);
    for (; curves->items && curves->count < count; ++curves->count)
        curves->items[curves->count].stride = FIRST_STRIDE;
    return curves->items || nt_fail_memory(failure);
}

static loss_mark mark_of(const nt_loss *loss) {
    return (loss_mark){loss->ticks, loss->mean * (double)loss->ticks};
}

/* Its own, or else the first spare one; NULL if there is none left. */
static loss_curve *curve_of(const loss_curves *curves, const nt_loss *loss) {
    loss_curve *curve = curves->items;
    while (curve < curves->items + curves->count && curve->name && curve->name != loss->name)
        ++curve;
    return curve < curves->items + curves->count ? curve : NULL;
}

void loss_curves_note(loss_curves *curves, const nt_engine *engine) {
    nt_loss loss;
    for (size_t i = 0; nt_loss_at(engine, i, &loss, sizeof loss) && curve_of(curves, &loss); ++i) {
        loss_curve *curve = curve_of(curves, &loss);
        curve->name = loss.name;
        if (loss.ticks < (curve->count + 1) * curve->stride)
            continue;
        curve->marks[curve->count++] = mark_of(&loss);
        if (curve->count < CURVE_MARKS)
            continue;
        curve->count /= 2;
        curve->stride *= 2;
        for (size_t k = 0; k < curve->count; ++k)
            curve->marks[k] = curve->marks[2 * k + 1];
    }
}

/* Returns how many there are. The last stretch runs to the present, and may be shorter. */
static size_t list_means(const loss_curve *curve, const nt_loss *loss, double *means) {
    size_t count = 0;
    for (loss_mark before = {0}; before.ticks < loss->ticks; ++count) {
        const loss_mark mark = count < curve->count ? curve->marks[count] : mark_of(loss);
        means[count] = fmax(0, mark.total - before.total) / (double)(mark.ticks - before.ticks);
        before = mark;
    }
    return count;
}

void loss_curves_print(const loss_curves *curves, const nt_engine *engine, FILE *to) {
    nt_loss loss;
    for (size_t i = 0; nt_loss_at(engine, i, &loss, sizeof loss) && curve_of(curves, &loss); ++i) {
        const loss_curve *curve = curve_of(curves, &loss);
        if (loss.ticks)
            fprintf(to, "loss of '%s', per %" PRIu64 " labelled ticks:", loss.name, curve->stride);
        else
            fprintf(to, "'%s' got no label", loss.name);
        double means[CURVE_MARKS];
        for (size_t k = 0, count = list_means(curve, &loss, means); k < count; ++k)
            fprintf(to, " %.4g", means[k]);
        fputc('\n', to);
    }
}

bool loss_curves_add_json(const loss_curves *curves, const nt_engine *engine, json_t *losses) {
    nt_loss loss;
    int failed = 0;
    for (size_t i = 0; nt_loss_at(engine, i, &loss, sizeof loss) && curve_of(curves, &loss); ++i) {
        const loss_curve *curve = curve_of(curves, &loss);
        json_t *list = json_array();
        double means[CURVE_MARKS];
        for (size_t k = 0, count = list_means(curve, &loss, means); k < count; ++k)
            failed |= json_array_append_new(list, nt_json_number(means[k]));
        failed |= json_object_update_new(
            json_object_get(losses, loss.name),
            json_pack("{sIso}", "stride", (json_int_t)curve->stride, "means", list));
    }
    return !failed;
}

void loss_curves_release(loss_curves *curves) {
    free(curves->items);
}
