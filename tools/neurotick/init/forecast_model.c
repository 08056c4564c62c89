/* The model for a log: a forecast of some columns from all of them, at the log's own rate. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "kernels/support/processor.h"
#include "runtime/formats/number.h"
#include "tools/neurotick/init/log_columns.h"

#define ASSUMED_PERIOD_NS NT_MILLISECOND_NS
#define DEFAULT_HORIZON "10ticks"
#define LONGEST_HORIZON_NS (3600 * NT_SECOND_NS)
#define NAMED_LEFT_OUT 12

typedef struct forecast {
    starter *s;
    log_request asked;
    log_survey survey;
    log_columns columns;
    int64_t period_ns;
    int64_t asked_horizon_ns;
    int64_t horizon; /* in ticks */
} forecast;

static double round_to_digits(double value, int digits) {
    const double unit = pow(10, floor(log10(value)) + 1 - digits);
    return unit * round(value / unit);
}

/* The roundest time or rate at which a run still plays a row at each tick. */
static int64_t round_period(double seconds) {
    const struct {
        double seconds, tolerance;
    } candidates[] = {{round_to_digits(seconds, 1), 0.019},
                      {1 / round_to_digits(1 / seconds, 1), 0.005},
                      {round_to_digits(seconds, 2), 0.002},
                      {1 / round_to_digits(1 / seconds, 2), 0.002}};
    double best = round_to_digits(seconds, 4);
    for (size_t i = NT_COUNT(candidates); i--;) {
        if (fabs(seconds / candidates[i].seconds - 1) <= candidates[i].tolerance)
            best = candidates[i].seconds;
    }
    return llround(fmin(fmax(1e9 * best, 1), 1e18));
}

static bool choose_times(forecast *f) {
    const init_request *asked = &f->s->r->init;
    const log_survey *survey = &f->survey;
    const bool has_clock = survey->clock_column != NT_NO_COLUMN;
    f->period_ns = has_clock ? round_period(survey->period) : ASSUMED_PERIOD_NS;
    f->period_ns = asked->period_ns > 0 ? asked->period_ns : f->period_ns;
    const char *horizon = asked->horizon ? asked->horizon : DEFAULT_HORIZON;
    if (!nt_parse_duration(horizon, f->period_ns, &f->asked_horizon_ns) || f->asked_horizon_ns < 0)
        return nt_fail(&f->s->failure, NT_FAILED_ARGUMENT,
                       "--horizon needs a duration such as 100ms, 2s or 5ticks, not '%s'", horizon);
    f->horizon = (f->asked_horizon_ns + f->period_ns / 2) / f->period_ns;
    f->horizon += !f->horizon && f->asked_horizon_ns;
    if (!f->horizon && !asked->targets.count)
        return nt_fail(&f->s->failure, NT_FAILED_ARGUMENT, "a horizon of 0 needs --target");
    const double rows_ticks =
        has_clock && !survey->has_no_header ? 1e9 * survey->period / (double)f->period_ns : 1;
    const double ticks = survey->ticks > 0 ? survey->ticks + 1 : (double)survey->rows * rows_ticks;
    const bool is_far = 4 * (double)f->horizon > ticks || f->asked_horizon_ns > LONGEST_HORIZON_NS;
    if (!asked->horizon && is_far) {
        f->horizon = 1;
        f->asked_horizon_ns = f->period_ns;
    }
    const nt_place place = {.file = f->asked.path};
    if (asked->horizon && (double)f->horizon >= ticks)
        return nt_fail_at(&f->s->failure, NT_FAILED_DATA, &place,
                          "the log has %.0f ticks of %s, and the horizon is %" PRId64
                          " of those, so nothing could be learned; shorten --horizon%s",
                          ticks, spell_duration(f->period_ns).text, f->horizon,
                          has_clock && !survey->unit_is_guessed ? "" : ", or give --period");
    return f->horizon * f->period_ns <= LONGEST_HORIZON_NS ||
           nt_fail_at(&f->s->failure, NT_FAILED_DATA, &place,
                      "a horizon can be at most 1h; to let each row stand for a second, give "
                      "--time none --period 1s --horizon %" PRId64 "ticks",
                      f->horizon);
}

static bool write_heading(const forecast *f) {
    starter *s = f->s;
    const word_list *targets = &f->columns.targets;
    const char *what = targets->count > 1
                           ? nt_pool_format(&s->pool, "%zu columns", targets->count)
                           : nt_pool_format(&s->pool, "column '%.80s'", *targets->items);
    const char *log = starter_argument(s, s->source);
    if (!what || !log)
        return nt_fail_memory(&s->failure);
    if (f->horizon)
        starter_comment(s, 0, "Forecasts %s of %s, %g s ahead, and learns as it goes.", what,
                        s->source, (double)(f->horizon * f->period_ns) / 1e9);
    else
        starter_comment(s, 0, "Estimates %s of %s from the others, and learns as it goes.", what,
                        s->source);
    const char *words[12] = {"--input", log, "--free-run", "--report", "report.html"};
    size_t count = 5;
    if (f->asked.time_column) {
        words[count++] = "--time";
        words[count++] = f->asked.time_column;
    }
    if (f->asked.time_unit && !f->survey.has_no_header) {
        words[count++] = "--time-unit";
        words[count++] = f->asked.time_unit;
    }
    starter_suggest_run(s, words);
    return true;
}

static void write_period(const forecast *f) {
    starter *s = f->s;
    const log_survey *survey = &f->survey;
    const bool given = s->r->init.period_ns > 0;
    fputs("version: 1\n\n", s->to);
    if (survey->clock_column != NT_NO_COLUMN) {
        const char *clock = survey->reader.csv.header[survey->clock_column];
        if (survey->unit_is_guessed && !given)
            starter_doubt(s, 0,
                          "Column '%.80s' states no unit, and is taken to step by %.4g ms; "
                          "--time-unit settles that.",
                          clock, 1e3 * survey->period);
        else
            starter_comment(s, 0, "Column '%.80s' steps by %.4g ms, over %zu rows.", clock,
                            1e3 * survey->period, survey->rows);
    } else if (given) {
        starter_comment(s, 0, "The time from one tick to the next.");
    } else {
        starter_doubt(s, 0,
                      "No column gives the time, so a tick is taken to be %s; if it is "
                      "not, give --period.",
                      spell_duration(f->period_ns).text);
    }
    fprintf(s->to, "period: %s\n\ninputs:\n", spell_duration(f->period_ns).text);
}

static void write_left_out(const forecast *f) {
    const word_list *left_out = &f->columns.left_out;
    for (size_t i = 0; i < nt_min_size(left_out->count, NAMED_LEFT_OUT); ++i)
        starter_doubt(f->s, 2, "%s", left_out->items[i]);
    if (left_out->count > NAMED_LEFT_OUT)
        starter_doubt(f->s, 2, "So are %zu more.", left_out->count - NAMED_LEFT_OUT);
}

static void write_named_inputs(const forecast *f) {
    starter *s = f->s;
    starter_comment(s, 2, "What the model sees. It keeps the past of these columns itself.");
    write_left_out(f);
    fputs("  seen:\n    columns: ", s->to);
    put_list(s->to, f->columns.sources.items, f->columns.sources.count, 6);
    fputs("\n  # What it learns to predict. A blank cell teaches nothing.\n"
          "  truth:\n    kind: target\n    columns: ",
          s->to);
    put_list(s->to, f->columns.targets.items, f->columns.targets.count, 6);
    fputs("\n\nnodes:\n", s->to);
}

static void write_gather(FILE *to, const char *name, const word_list *columns) {
    fprintf(to, "  %s: {op: gather, from: row, channels: [", name);
    for (size_t i = 0; i < columns->count; ++i)
        fprintf(to, "%scolumn_%s", i ? ", " : "", columns->items[i]);
    fputs("]}\n", to);
}

/* With no header, a run gives each column to one channel, so nodes must share them out. */
static void write_numbered_inputs(const forecast *f) {
    starter *s = f->s;
    starter_comment(s, 2, "The log has no header, so its columns are read in order.");
    write_left_out(f);
    fputs("  row: {columns: [", s->to);
    for (size_t i = 0; i < f->survey.reader.csv.columns; ++i)
        fprintf(s->to, "%scolumn_%zu", i ? ", " : "", i + 1);
    fputs("]}\n\nnodes:\n  # What the model sees, and what it learns to predict.\n", s->to);
    write_gather(s->to, "seen", &f->columns.sources);
    write_gather(s->to, "truth", &f->columns.targets);
}

static void write_node(const forecast *f) {
    starter *s = f->s;
    const int64_t horizon_ns = f->horizon * f->period_ns;
    fputs(
        "  model:\n    op: forecast # it has nothing to tune\n    from: seen\n    target: truth\n",
        s->to);
    const bool whole = llabs(horizon_ns - f->asked_horizon_ns) <= f->horizon;
    if (!whole)
        starter_doubt(s, 4, "A horizon is a whole number of ticks, so %s becomes %g ms.",
                      s->r->init.horizon, (double)horizon_ns / 1e6);
    if (whole && f->asked_horizon_ns % NT_MICROSECOND_NS == 0)
        fprintf(s->to, "    horizon: %s # %" PRId64 " ticks\n",
                spell_duration(f->asked_horizon_ns).text, f->horizon);
    else
        fprintf(s->to, "    horizon: %" PRId64 "ticks\n", f->horizon);
    fputs("\noutputs:\n", s->to);
    if (f->columns.targets.count > 1)
        starter_comment(s, 2, "Each has a channel for each column of `truth`, in that order.");
    fputs("  expected: model          # the truth, as it will be a horizon later\n"
          "  spread: model.spread     # the truth lies within two of these 95 % of the time\n"
          "  surprise: model.surprise # near 1, and higher when the machine has changed\n",
          s->to);
}

/* Reads the log as the suggested run will. */
static bool try_out(const forecast *f) {
    starter *s = f->s;
    nt_engine *engine = starter_try(s);
    if (!engine)
        return false;
    starter_note_warnings(s, engine);
    log_request asked = f->asked;
    asked.time_unit = f->survey.has_no_header ? NULL : asked.time_unit;
    input_log log = {0};
    const bool read = input_log_read(&log, &asked, engine, &s->failure);
    fputs(log.notes, s->notes);
    input_log_release(&log);
    nt_close(engine);
    return read;
}

static bool survey_log(forecast *f) {
    starter *s = f->s;
    const word_list *targets = &s->r->init.targets;
    word_list parts = {0};
    if (targets->count && !starter_split(s, *targets->items, &parts))
        return false;
    /* A column's number could be a value in any row. */
    const bool named = parts.count && !nt_csv_looks_numeric(*parts.items);
    const char *landmarks[] = {named ? *targets->items : NULL, named ? *parts.items : NULL, NULL};
    const int64_t period_ns = s->r->init.period_ns;
    return log_survey_take(&f->survey, &f->asked, landmarks,
                           period_ns > 0 ? (double)period_ns / 1e9 : 0, &s->failure);
}

static bool write_all(forecast *f) {
    if (!survey_log(f) || !choose_times(f) ||
        !choose_log_columns(f->s, &f->survey, f->horizon > 0, &f->columns) || !write_heading(f))
        return false;
    write_period(f);
    if (f->survey.has_no_header)
        write_numbered_inputs(f);
    else
        write_named_inputs(f);
    write_node(f);
    return try_out(f);
}

bool write_forecast_model(starter *s) {
    forecast f = {.s = s,
                  .asked = {.path = s->source,
                            .time_column = s->r->ticking.time_column,
                            .time_unit = s->r->ticking.time_unit}};
    const bool written = write_all(&f);
    if (f.survey.reader.asked)
        log_survey_release(&f.survey);
    return written;
}
