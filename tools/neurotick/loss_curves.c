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

/* The last stretch runs to the present, and may be shorter. */
static void print_means(const loss_curve *curve, const nt_loss *loss, const char *separator,
                        FILE *to) {
    loss_mark before = {0};
    for (size_t k = 0; before.ticks < loss->ticks; ++k) {
        loss_mark mark = k < curve->count ? curve->marks[k] : mark_of(loss);
        fprintf(to, "%s%.4g", k ? separator : "",
                fmax(0, mark.total - before.total) / (double)(mark.ticks - before.ticks));
        before = mark;
    }
}

void loss_curves_print(const loss_curves *curves, const nt_engine *engine, FILE *to) {
    nt_loss loss;
    for (size_t i = 0; nt_loss_at(engine, i, &loss, sizeof loss) && curve_of(curves, &loss); ++i) {
        if (loss.ticks)
            fprintf(to, "loss of '%s', per %" PRIu64 " labelled ticks: ", loss.name,
                    curve_of(curves, &loss)->stride);
        else
            fprintf(to, "'%s' got no label", loss.name);
        print_means(curve_of(curves, &loss), &loss, " ", to);
        fputc('\n', to);
    }
}

void loss_curves_print_json(const loss_curves *curves, const nt_engine *engine, FILE *to) {
    nt_loss loss;
    fprintf(to, "\"loss\": {");
    for (size_t i = 0; nt_loss_at(engine, i, &loss, sizeof loss) && curve_of(curves, &loss); ++i) {
        fprintf(to, "%s\"%s\": {\"ticks\": %" PRIu64 ", \"stride\": %" PRIu64 ", \"means\": [",
                i ? ", " : "", loss.name, loss.ticks, curve_of(curves, &loss)->stride);
        print_means(curve_of(curves, &loss), &loss, ", ", to);
        fprintf(to, "]}");
    }
    fputc('}', to);
}

void loss_curves_release(loss_curves *curves) {
    free(curves->items);
}
