/* `neurotick compare`: each figure of two files of `bench --json`, before and after. */
#include <math.h>

#include "tools/neurotick/bench/results.h"
#include "tools/neurotick/command.h"

/* A change must stand out by so many standard deviations of the Mann-Whitney statistic, which noise
 * does for under 2 % of figures. Five runs on each side just can. */
#define LEAST_DEVIATIONS 2.4

#define COLUMNS "  %-22s %-30s %-30s %6s%s\n"

typedef struct cell {
    char text[96];
} cell;

static double run_at(const json_t *runs, size_t index) {
    return json_number_value(json_array_get(runs, index));
}

static double median_of(const json_t *runs) {
    const size_t count = json_array_size(runs);
    return run_at(runs, (count - 1) / 2) / 2 + run_at(runs, count / 2) / 2;
}

/* Enough for four figures, and all those of a count. */
static int digits_for(double value) {
    return fabs(value) < 1000 ? 4 : (int)fmin(log10(fabs(value) + 0.5) + 1, 15);
}

/* `runs` is NULL where the file lacks the figure. */
static cell summary_of(const json_t *runs) {
    cell c = {"-"};
    if (!runs)
        return c;
    const double median = median_of(runs);
    const double least = run_at(runs, 0);
    const double most = run_at(runs, json_array_size(runs) - 1);
    snprintf(c.text, sizeof c.text, least < most ? "%.*g (%.*g to %.*g)" : "%.*g",
             digits_for(median), median, digits_for(least), least, digits_for(most), most);
    return c;
}

static cell ratio_of(const json_t *before, const json_t *after) {
    cell c = {"-"};
    if (before && after && median_of(before) > 0 && median_of(after) >= 0)
        snprintf(c.text, sizeof c.text, "%.3f", median_of(after) / median_of(before));
    return c;
}

/* `lead` is by how many the pairs of runs that rose outnumber those that fell, or the reverse. */
static bool stands_out(double lead, size_t before, size_t after) {
    const double variance = (double)before * (double)after * (double)(before + after + 1) / 3;
    return lead - 1 > LEAST_DEVIATIONS * sqrt(variance);
}

static bool can_tell(size_t before, size_t after) {
    return stands_out((double)before * (double)after, before, after);
}

static const char *verdict_of(const json_t *before, const json_t *after) {
    const size_t befores = json_array_size(before);
    const size_t afters = json_array_size(after);
    if (!can_tell(befores, afters) || median_of(before) == median_of(after))
        return "";
    double lead = 0;
    for (size_t i = 0; i < befores; ++i) {
        for (size_t k = 0; k < afters; ++k)
            lead += (run_at(after, k) > run_at(before, i)) - (run_at(after, k) < run_at(before, i));
    }
    if (!stands_out(fabs(lead), befores, afters))
        return "  within noise";
    return lead > 0 ? "  higher" : "  lower";
}

static void print_figure(const char *name, const json_t *before, const json_t *after) {
    printf(COLUMNS, name, summary_of(before).text, summary_of(after).text,
           ratio_of(before, after).text, verdict_of(before, after));
}

static size_t runs_of(json_t *row) {
    size_t most = 0;
    const char *name = NULL;
    json_t *runs = NULL;
    json_object_foreach(row, name, runs) {
        most = nt_max_size(most, json_array_size(runs));
    }
    return most;
}

static cell heading_of(const char *side, json_t *row) {
    cell c;
    snprintf(c.text, sizeof c.text, "%s, %zu run%s", side, runs_of(row),
             runs_of(row) == 1 ? "" : "s");
    return c;
}

static void print_row(const char *title, json_t *before, json_t *after) {
    printf("%s\n" COLUMNS, title, "", heading_of("before", before).text,
           heading_of("after", after).text, "ratio", "");
    const char *name = NULL;
    json_t *runs = NULL;
    json_object_foreach(before, name, runs) {
        print_figure(name, runs, json_object_get(after, name));
    }
    json_object_foreach(after, name, runs) {
        if (!json_object_get(before, name))
            print_figure(name, NULL, runs);
    }
    if (!can_tell(runs_of(before), runs_of(after)))
        puts("  Too few runs to tell a change from noise. Five in each file are enough.");
    puts("");
}

static void print_lone_rows(const char *path, json_t *rows, const json_t *others) {
    const char *title = NULL;
    json_t *row = NULL;
    json_object_foreach(rows, title, row) {
        if (!json_object_get(others, title))
            printf("only in %s: %s\n", path, title);
    }
}

int command_compare(const request *r) {
    if (!r->compare.after)
        return report_wrong_call("name two files of `neurotick bench --json`", "compare");
    nt_failure failure;
    json_t *before = bench_read_results(r->model, &failure);
    json_t *after = before ? bench_read_results(r->compare.after, &failure) : NULL;
    if (!after) {
        json_decref(before);
        return report_failure(failure.message);
    }
    const char *title = NULL;
    json_t *row = NULL;
    json_object_foreach(before, title, row) {
        if (json_object_get(after, title))
            print_row(title, row, json_object_get(after, title));
    }
    print_lone_rows(r->model, before, after);
    print_lone_rows(r->compare.after, after, before);
    json_decref(before);
    json_decref(after);
    return EXIT_DONE;
}
