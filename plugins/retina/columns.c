/* Gives each neuron of the retina its place in the image. */
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "retina.h"

static void place_on_grid(const nt_plugin_host *host, retina_point *points, size_t count) {
    double size[2];
    host->numbers(host, "grid", NULL, size, 2);
    if (size[0] < 1 || size[0] != floor(size[0]) || size[1] != floor(size[1]) ||
        size[0] * size[1] != (double)count) {
        char message[120];
        snprintf(message, sizeof message,
                 "'grid' must be [columns, rows], and come to the group's %zu neurons", count);
        host->refuse(host, "grid", message);
        return;
    }
    for (size_t i = 0; i < count; ++i)
        points[i] = (retina_point){fmod((double)i, size[0]), floor((double)i / size[0])};
}

static const nt_plugin_cell *column(const nt_plugin_host *host, const char *const *names,
                                    bool required, size_t *rows) {
    size_t own_rows = 0;
    const nt_plugin_cell *cells = host->column(host, "coordinates", names, required, &own_rows);
    *rows = cells && own_rows < *rows ? own_rows : *rows;
    return cells;
}

/* Also says which members are of the left eye. */
static void place_by_table(const nt_plugin_host *host, const char *node, nt_plugin_group group,
                           retina_point *points, bool *left) {
    size_t rows = SIZE_MAX;
    const nt_plugin_cell *ids =
        column(host, (const char *[]){"root_id", "bodyId", "id", "name", NULL}, true, &rows);
    const nt_plugin_cell *x = column(host, (const char *[]){"x", NULL}, true, &rows);
    const nt_plugin_cell *y = column(host, (const char *[]){"y", NULL}, true, &rows);
    const nt_plugin_cell *sides =
        column(host, (const char *[]){"hemisphere", "side", NULL}, false, &rows);
    size_t neurons = 0;
    for (size_t i = 0; i < group.count; ++i)
        neurons = group.neurons[i] < neurons ? neurons : group.neurons[i] + 1;
    size_t *row_after = host->allocate(host, neurons, sizeof *row_after);
    if (!row_after || !ids || !x || !y)
        return;
    for (size_t row = 0; row < rows; ++row) {
        const uint32_t neuron = host->neuron_index(host, node, ids[row].text);
        if (neuron < neurons && fabs(x[row].number) <= FLT_MAX && fabs(y[row].number) <= FLT_MAX)
            row_after[neuron] = row + 1;
    }
    for (size_t i = 0; i < group.count; ++i) {
        const size_t after = row_after[group.neurons[i]];
        points[i] = after ? (retina_point){x[after - 1].number, y[after - 1].number}
                          : (retina_point){NAN, NAN};
        left[i] = after && sides && *sides[after - 1].text && strchr("lL", *sides[after - 1].text);
    }
}

static double share(double value, double min, double max) {
    return max > min ? (value - min) / (max - min) : 0.5;
}

/* Returns how many are blind. */
static size_t scale_to_unit_square(retina_point *points, const bool *left, size_t count) {
    retina_point min = {INFINITY, INFINITY};
    retina_point max = {-INFINITY, -INFINITY};
    size_t blind = 0;
    for (size_t i = 0; i < count; ++i) {
        min = (retina_point){fmin(min.x, points[i].x), fmin(min.y, points[i].y)};
        max = (retina_point){fmax(max.x, points[i].x), fmax(max.y, points[i].y)};
    }
    for (size_t i = 0; i < count; ++i) {
        const double x = share(points[i].x, min.x, max.x);
        if (isnan(points[i].x))
            ++blind;
        else
            points[i] = (retina_point){left[i] ? 1 - x : x, share(points[i].y, min.y, max.y)};
    }
    return blind;
}

retina_point *retina_place(const nt_plugin_host *host, const char *node, nt_plugin_group group) {
    if (!host->count(host, "coordinates") == !host->count(host, "grid"))
        host->refuse(host, "grid", "it needs either 'coordinates' or 'grid'");
    retina_point *points = host->allocate(host, group.count, sizeof *points);
    bool *left = host->allocate(host, group.count, sizeof *left);
    if (!points || !left)
        return NULL;
    if (host->count(host, "grid"))
        place_on_grid(host, points, group.count);
    else
        place_by_table(host, node, group, points, left);
    const size_t blind = scale_to_unit_square(points, left, group.count);
    char message[120];
    snprintf(message, sizeof message,
             "%zu of its %zu neurons have no coordinates, and get no drive", blind, group.count);
    if (blind == group.count)
        host->refuse(host, "coordinates", message);
    else if (blind)
        host->log(host, message);
    return host->refused(host) ? NULL : points;
}
