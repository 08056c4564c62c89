/* Losses and optimizers against PyTorch's definitions, written out in f64 for one linear layer. */
#include "tests/support/drive.h"

#define IN 5
#define OUT 3
#define WEIGHTS (IN * OUT)
#define STREAMS 2

typedef struct recipe {
    const char *keys;
    enum {
        MSE,
        HUBER,
        CLASS_NUMBER,
        CLASS_SHARES
    } loss;
    bool adam;
    double rate, momentum, decay, clip, clamp;
} recipe;

typedef struct follower {
    double weight[WEIGHTS], mean[WEIGHTS], variance[WEIGHTS];
    int steps;
    double loss_total;
    int scored_ticks;
} follower;

/* Some labels are missing, and at every fifth tick all are. */
static void make_label(const recipe *r, uint64_t tick, size_t stream, float *label) {
    const bool none = tick % 5 == 4 || (tick % 7 == 3 && stream == 1);
    for (size_t i = 0; i < OUT; ++i) {
        float value = noise_at(tick, stream * OUT + i, 9);
        if (r->loss == CLASS_NUMBER)
            label[0] = none ? (tick % 2 ? NAN : OUT) : (float)((tick + stream) % OUT);
        else
            label[i] = none || (r->loss != CLASS_SHARES && value > 0.8F) ? NAN
                       : r->loss == CLASS_SHARES                         ? fabsf(value)
                                                                         : 2 * value;
    }
}

/* Adds to the loss and its terms, and gives the gradient. */
static void row_loss(const recipe *r, const double *y, const float *label, double *totals,
                     double *gradient) {
    double powers = 0;
    double shares[OUT];
    double all_shares = 0;
    for (size_t i = 0; i < OUT; ++i) {
        powers += exp(y[i]);
        all_shares += shares[i] =
            r->loss == CLASS_NUMBER ? (float)(label[0] == (float)i) : label[i];
    }
    const bool classes = r->loss >= CLASS_NUMBER;
    totals[1] += classes && all_shares > 0;
    for (size_t i = 0; i < OUT; ++i) {
        const double error = y[i] - shares[i];
        gradient[i] = 0;
        if (classes && all_shares > 0) {
            totals[0] -= shares[i] * log(exp(y[i]) / powers);
            gradient[i] = all_shares * exp(y[i]) / powers - shares[i];
        } else if (!classes && !isnan(error)) {
            totals[0] += r->loss == MSE      ? error * error
                         : fabs(error) < 0.5 ? error * error / 2
                                             : 0.5 * (fabs(error) - 0.25);
            totals[1] += 1;
            gradient[i] = (r->loss == MSE ? 2 * error : fmax(fmin(error, 0.5), -0.5)) / OUT;
        }
    }
}

static void descend(const recipe *r, follower *f, const double *gradient) {
    double norm = 0;
    for (int i = 0; i < WEIGHTS; ++i)
        norm = hypot(norm, gradient[i]);
    ++f->steps;
    for (int i = 0; i < WEIGHTS; ++i) {
        const double g = gradient[i] * fmin(1, r->clip / (norm + 1e-6));
        double *w = &f->weight[i];
        if (r->adam) {
            *w *= 1 - r->rate * r->decay;
            f->mean[i] = 0.9 * f->mean[i] + 0.1 * g;
            f->variance[i] = 0.999 * f->variance[i] + 0.001 * g * g;
            *w -= r->rate * f->mean[i] / (1 - pow(0.9, f->steps)) /
                  (sqrt(f->variance[i] / (1 - pow(0.999, f->steps))) + 1e-8);
        } else {
            f->mean[i] = r->momentum * f->mean[i] + g + r->decay * *w;
            *w -= r->rate * f->mean[i];
        }
        *w = fmax(fmin(*w, r->clamp), -r->clamp);
    }
}

static void follow(const recipe *r, follower *f, const float *x, const float *labels) {
    double gradient[WEIGHTS] = {0};
    double totals[2] = {0};
    for (size_t stream = 0; stream < STREAMS; ++stream, x += IN) {
        double y[OUT] = {0};
        double dy[OUT];
        for (int i = 0; i < WEIGHTS; ++i)
            y[i / IN] += f->weight[i] * x[i % IN];
        row_loss(r, y, labels + stream * (r->loss == CLASS_NUMBER ? 1 : OUT), totals, dy);
        for (int i = 0; i < WEIGHTS; ++i)
            gradient[i] += dy[i / IN] * x[i % IN] / STREAMS;
    }
    if (totals[1] == 0)
        return;
    f->loss_total += totals[0] / totals[1];
    ++f->scored_ticks;
    descend(r, f, gradient);
}

static void try_recipe(const recipe *r, const nt_options *way) {
    const size_t label_size = r->loss == CLASS_NUMBER ? 1 : OUT;
    nt_engine *engine = open_text(
        text_of(HEAD "batch: %d\ninputs: {x: %d, label: {size: %zu, kind: target}}\nnodes: {y: "
                     "{op: dense, from: x, units: "
                     "%d, bias: false}}\nlearn: {output: y, target: label, learning_rate: %g, %s}",
                STREAMS, IN, label_size, OUT, r->rate, r->keys),
        way);
    follower f = {0};
    const float *first = tensor(engine, "y.weight");
    for (int i = 0; i < WEIGHTS; ++i)
        f.weight[i] = first[i];
    for (uint64_t tick = 0; tick < 100; ++tick) {
        float labels[STREAMS * OUT] = {0};
        for (size_t stream = 0; stream < STREAMS; ++stream)
            make_label(r, tick, stream, labels + stream * label_size);
        put(engine, "label", labels);
        follow(r, &f, put_noise(engine, "x", tick, 0), labels);
        step(engine, 1);
    }
    assert_below(relative_error(tensor(engine, "y.weight"), f.weight, (size_t)WEIGHTS), 1e-5);
    assert_true(relative_error(first, f.weight, (size_t)WEIGHTS) > 0.1);
    assert_int_equal(*(const int64_t *)tensor(engine, "learn.steps"), f.steps);
    assert_int_equal(loss_of(engine, 0).ticks, f.scored_ticks);
    assert_below(fabs(loss_of(engine, 0).mean * f.scored_ticks / f.loss_total - 1), 1e-5);
    nt_close(engine);
}

TEST(a_hundred_steps_agree_with_f64) {
    static const recipe recipes[] = {
        {"optimizer: sgd", MSE, false, 0.05, 0, 0, INFINITY, INFINITY},
        {"optimizer: sgd, momentum: 0.9, weight_decay: 0.1, clip: 0.5", MSE, false, 0.02, 0.9, 0.1,
         0.5, INFINITY},
        {"weight_decay: 0.1, clip: 0.5, clamp: 0.3", MSE, true, 0.01, 0, 0.1, 0.5, 0.3},
        {"loss: huber, huber_delta: 0.5", HUBER, true, 0.01, 0, 0, INFINITY, INFINITY},
        {"loss: cross_entropy", CLASS_NUMBER, true, 0.01, 0, 0, INFINITY, INFINITY},
        {"loss: cross_entropy, optimizer: sgd", CLASS_SHARES, false, 0.05, 0, 0, INFINITY,
         INFINITY},
    };
    FOR_EACH_WAY() {
        for (size_t i = 0; i < NT_COUNT(recipes); ++i)
            try_recipe(&recipes[i], way);
    }
}

#define CELL                                                                                       \
    HEAD "inputs: {x: 3, label: {size: 3, min: -3.4e38, max: 3.4e38}}\nnodes: {y: {op: cfc, "      \
         "from: x, units: 3}}\n"

TEST(tau_steps_in_log_space_with_no_decay_or_clamp) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(
            CELL
            "learn: {output: y, target: label, learning_rate: 0.1, weight_decay: 1, clamp: 0.001}",
            way);
        const float *before = tensor(engine, "y.tau");
        teach(engine, 1, 0);
        const float *after = tensor(engine, "y.tau");
        const float *gradient = tensor(engine, "y.tau.gradient");
        for (size_t i = 0; i < 3; ++i)
            assert_below(fabs(after[i] / (before[i] * exp(gradient[i] > 0 ? -0.1 : 0.1)) - 1),
                         1e-4);
        nt_close(engine);
    }
}

TEST(a_gradient_that_is_not_finite_changes_nothing) {
    FOR_EACH_WAY() {
        nt_engine *engine = open_text(CELL "learn: {output: y, gradient: label}", way);
        const uint32_t before = parameter_crc(engine);
        put(engine, "x", (float[]){1, 1, 1});
        put(engine, "label", (float[]){3e38F, -3e38F, 3e38F});
        step(engine, 2);
        assert_int_equal(parameter_crc(engine), before);
        teach(engine, 1, 0);
        assert_int_not_equal(parameter_crc(engine), before);
        assert_int_equal(*(const int64_t *)tensor(engine, "learn.steps"), 1);
        nt_close(engine);
    }
}

TEST_MAIN(cmocka_unit_test(a_hundred_steps_agree_with_f64),
          cmocka_unit_test(tau_steps_in_log_space_with_no_decay_or_clamp),
          cmocka_unit_test(a_gradient_that_is_not_finite_changes_nothing))
