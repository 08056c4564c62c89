/* The interface of learners, by a small one of this test's own beside the `learn` section. */
#include "tests/support/harness.h"

#include "graphs/plan/declare.h"
#include "graphs/registry/registry.h"
#include "runtime/engine/engine.h"
#include "runtime/instance/transfer.h"

/* `halve: {of: TENSOR}` halves a parameter at each tick that teaches. */
typedef struct config {
    nt_value of;
} config;

static const nt_key keys[] = {{NT_KEY(config, of, NT_KEY_TEXT), .flags = NT_KEY_REQUIRED}};

typedef struct halver {
    nt_claim claim;
    nt_tensor *parameter;
} halver;

typedef struct halve_arguments {
    const nt_clock *clock;
    float *values;
    size_t count;
} halve_arguments;

static void halve(const void *arguments, const nt_target *target) {
    (void)target;
    const halve_arguments *a = arguments;
    for (size_t i = 0; nt_clock_teaches(a->clock, 0, 0) && i < a->count; ++i)
        a->values[i] /= 2;
}

static const nt_kernel halve_kernel = {.argument_size = sizeof(halve_arguments), .cpu = {halve}};

static bool describe(nt_node *node, nt_failure *failure) {
    const nt_value *of = &((const config *)node->config)->of;
    halver *self = node->data;
    *self = (halver){{.learner = node}, nt_plan_find_tensor(node->plan, of->text)};
    return self->parameter ? nt_learner_claim(&self->claim, self->parameter, failure)
                           : nt_fail_model(failure, &of->place, "there is no such tensor");
}

static void emit(const nt_node *node, nt_emitter *emitter, nt_learner_stage stage) {
    const nt_tensor *parameter = ((const halver *)node->data)->parameter;
    if (stage == NT_STAGE_AFTER_SETTLE)
        nt_emit(emitter, &halve_kernel,
                &(halve_arguments){nt_emit_clock(emitter), nt_tensor_data(parameter),
                                   parameter->count});
}

static const nt_op halve_op = {.name = "halve",
                               .keys = {NT_KEY_TABLE(config, keys)},
                               .data_size = sizeof(halver),
                               .learner = &(const nt_learner_calls){.emit = emit},
                               .describe = describe};

/* These take the place of the library's registry. */
extern const nt_op nt_dense_op, nt_gradient_learner_op;
const nt_op *const nt_ops[] = {&nt_dense_op, NULL};
const nt_op *const nt_learners[] = {&halve_op, &nt_gradient_learner_op, NULL};

#define MODEL                                                                                      \
    HEAD "inputs: {x: 1, z: 1, label: {size: 1, kind: target}}\noutputs: {y: a}\n"                 \
         "nodes: {a: {op: dense, from: x, units: 1}, b: {op: dense, from: z, units: 1}}\n"
#define LEARN "learn: {output: b, target: label}\n"
#define HALVE "halve: {of: a.weight}\n"

static float weight_of(nt_engine *engine, const char *node) {
    return *(float *)tensor(engine, text_of("%s.weight", node));
}

static void tick_with(nt_engine *engine, float x) {
    put_one(engine, "x", x);
    put_one(engine, "z", 1);
    put_one(engine, "label", 3);
    step(engine, 1);
}

TEST(two_learners_each_train_their_own_and_go_on_from_a_checkpoint) {
    nt_engine *engine = open_text(MODEL HALVE LEARN, &scalar_twin);
    nt_engine *alone = open_text(MODEL LEARN, &scalar_twin);
    const float first = weight_of(engine, "a");
    const float untrained = weight_of(engine, "b");
    for (int tick = 0; tick < 3; ++tick) {
        tick_with(engine, 1);
        tick_with(alone, 1);
    }
    assert_true(weight_of(engine, "a") == first / 8 && weight_of(alone, "a") == first);
    assert_true(weight_of(engine, "b") == weight_of(alone, "b"));
    assert_true(weight_of(engine, "b") != untrained);
    check(engine, nt_save(engine, "c"));
    nt_engine *later = open_text(MODEL HALVE LEARN, &scalar_twin);
    check(later, nt_load(later, "c"));
    tick_with(later, 1);
    tick_with(engine, 1);
    assert_same_tensors(engine, later);
    nt_close(later);
    nt_close(alone);
    nt_close(engine);
}

TEST(a_parameter_has_one_learner) {
    assert_refused(MODEL "halve: {of: b.bias}\n" LEARN, &scalar_twin, NT_ERROR_MODEL,
                   "'halve' and 'learn' would both train 'b.bias'");
    assert_refused(MODEL "halv: {of: b.bias}\n", &scalar_twin, NT_ERROR_MODEL, "mean 'halve'?");
}

TEST(one_with_no_labels_is_kept_from_stand_ins) {
    nt_engine *engine = open_text(MODEL HALVE, &scalar_twin);
    const float first = weight_of(engine, "a");
    tick_with(engine, 1);
    tick_with(engine, NAN);
    tick_with(engine, 1);
    assert_true(weight_of(engine, "a") == first / 4);
    assert_true(nt_plan_find_signal(&engine->instance->plan, "a")->learned);
    nt_close(engine);
}

TEST(what_it_changes_at_each_tick_is_not_copied_over_several) {
    nt_engine *engine = open_text(MODEL HALVE LEARN, &scalar_twin);
    const nt_plan *plan = &engine->instance->plan;
    nt_transfer transfer = {.gradual = true};
    float copy = 0;
    nt_transfer_add_tensor(&transfer, &copy, nt_plan_find_tensor(plan, "a.weight"));
    assert_int_equal(transfer.at_once.count, 1);
    nt_transfer_add_tensor(&transfer, &copy, nt_plan_find_tensor(plan, "b.weight"));
    assert_int_equal(transfer.trained.count, 1);
    nt_transfer_release(&transfer);
    nt_close(engine);
}

TEST_MAIN(cmocka_unit_test(two_learners_each_train_their_own_and_go_on_from_a_checkpoint),
          cmocka_unit_test(a_parameter_has_one_learner),
          cmocka_unit_test(one_with_no_labels_is_kept_from_stand_ins),
          cmocka_unit_test(what_it_changes_at_each_tick_is_not_copied_over_several))
