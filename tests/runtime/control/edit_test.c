/* What an edit changes, keeps and refuses. These go through the calls that block. */
#include "kernels/support/random.h"
#include "tests/support/editing.h"
#include "tests/support/networks.h"

#define CELL                                                                                       \
    HEAD "inputs:\n  x: {columns: [a, b, c]}\n  label: {columns: [p, q], kind: target}\n"          \
         "nodes:\n  core: {op: cfc, from: x, units: 8}\n  head: {op: dense, from: core, units: "   \
         "2}\n"                                                                                    \
         "  side: {op: dense, from: x, units: 1}\noutputs:\n  y: head\n  z: side\n"                \
         "learn: {output: head, target: label, window: 4ms, learning_rate: 0.01}\n"

static nt_engine *open_run(const char *text, const nt_options *way) {
    nt_engine *engine = open_text(text, way);
    run_on_noise(engine, 50);
    return engine;
}

/* The twin is opened with the edit, and given the other's state. */
static void assert_live(const char *model, const char *assignment, const nt_options *way) {
    nt_engine *engine = open_run(model, way);
    nt_engine *unedited = open_run(model, way);
    nt_options options = *way;
    options.overrides = &assignment;
    options.override_count = 1;
    nt_engine *twin = open_text(model, &options);
    nt_snapshot *snapshot = nt_snapshot_take(engine);
    check(twin, nt_snapshot_restore(twin, snapshot));
    assert_contains(command(engine, NT_SET, assignment), "applied live keys at tick 50\n");
    assert_int_equal(nt_describe(engine)->generation, 0);
    const uint32_t crc = run_on_noise(engine, 40);
    assert_int_equal(crc, run_on_noise(twin, 40));
    if (crc == run_on_noise(unedited, 40) && parameter_crc(engine) == parameter_crc(unedited))
        fail_msg("%s did nothing", assignment);
    assert_same_tensors(engine, twin);
    nt_snapshot_free(snapshot);
    nt_close(engine);
    nt_close(unedited);
    nt_close(twin);
}

TEST(a_live_key_is_from_the_next_tick_what_it_would_be_at_open) {
    static const char *const spiking[] = {"threshold=0.8",      "refractory=9ms",
                                          "synapse_scale=0.01", "tau=9ms",
                                          "noise.amount=0.9",   "stimulate.amount=0.9",
                                          "rates.alpha=0.5",    "plasticity.learning_rate=0.5"};
    static const char *const learning[] = {"learn.learning_rate=0.1", "learn.clip=0.001",
                                           "nodes.fit.forgetting=0.9", "inputs.x.max=0.5",
                                           "outputs.y.max=0.1"};
    const char *lively = edited(SMALL_MODEL, "{size: 1, kind: event}", "{size: 1, min: 2}");
    FOR_EACH_WAY() {
        for (size_t i = 0; i < NT_COUNT(spiking); ++i)
            assert_live(lively, text_of("nodes.net.%s", spiking[i]), way);
        for (size_t i = 0; i < NT_COUNT(learning); ++i)
            assert_live(LEARNING_MODEL, learning[i], way);
    }
}

/* The ticks between edits vary, so that some find an update in flight. */
TEST(edits_that_touch_no_result_leave_every_bit) {
    static const char *const models[] = {SMALL_MODEL, LEARNING_MODEL};
    FOR_EACH_WAY() {
        for (size_t i = 0; i < NT_COUNT(models); ++i) {
            nt_engine *engine = open_run(models[i], way);
            nt_engine *twin = open_run(models[i], way);
            const char *const versions[] = {
                models[i], text_of("# a comment\n%s", edited(models[i], "1ms", "1000us")),
                text_of("%sfade: 7ms\n", models[i]), text_of("%sarmed_wait: 9ms\n", models[i])};
            for (int round = 0; round < 12; ++round) {
                assert_contains(reload(engine, versions[round % 4]),
                                round % 4 == 1 || !round ? "nothing changed" : "at tick");
                assert_int_equal(frame_crc(engine), frame_crc(twin));
                assert_int_equal(run_on_noise(engine, round % 3 + 1),
                                 run_on_noise(twin, round % 3 + 1));
            }
            assert_int_equal(nt_describe(engine)->generation, 5);
            assert_same_tensors(engine, twin);
            nt_close(engine);
            nt_close(twin);
        }
    }
}

TEST(a_wider_cell_starts_fresh_with_all_that_reads_it_and_the_rest_stays) {
    nt_engine *engine = open_run(LEARNING_MODEL, way_at(0));
    const char *wider = edited(LEARNING_MODEL, "units: 9", "units: 12");
    nt_engine *fresh = open_text(wider, way_at(0));
    const uint32_t kept[] = {tensor_crc(engine, "fit.weight"), tensor_crc(engine, "fit.factors"),
                             tensor_crc(engine, "lags.past")};
    assert_string_equal(reload(engine, wider),
                        "rebuilt the model at tick 50\n  nodes.core.units: 9 -> 12\n"
                        "  kept: scaled, lags, fit\n  started fresh: core, norm, "
                        "head, learn\n  nothing is learned for 10 ticks, while new pasts fill\n  "
                        "outputs fade over 100ms\n");
    assert_int_equal(tensor_crc(engine, "fit.weight"), kept[0]);
    assert_int_equal(tensor_crc(engine, "fit.factors"), kept[1]);
    assert_int_equal(tensor_crc(engine, "lags.past"), kept[2]);
    assert_int_equal(tensor_crc(engine, "core.w_rec"), tensor_crc(fresh, "core.w_rec"));
    assert_int_equal(tensor_crc(engine, "head.weight.mean"), tensor_crc(fresh, "head.weight.mean"));
    assert_int_equal(nt_tick(engine), 50);
    run_on_noise(engine, 100);
    assert_int_not_equal(tensor_crc(engine, "core.w_rec"), tensor_crc(fresh, "core.w_rec"));
    nt_close(engine);
    nt_close(fresh);
}

TEST(the_report_names_what_only_affects_initialisation_and_what_went) {
    nt_engine *engine = open_run(CELL, way_at(0));
    const uint32_t before = parameter_crc(engine);
    const char *other = edited(CELL, "units: 8", "units: 8, input_gain: 3");
    assert_string_equal(reload(engine, other),
                        "rebuilt the model at tick 50\n  nodes.core.input_gain: 1 -> 3 (only "
                        "affects initialisation)\n  kept: core, head, side, learn\n");
    assert_int_equal(parameter_crc(engine), before);
    check(engine, nt_reset(engine, NT_RESET_ALL));
    nt_engine *fresh = open_text(other, way_at(0));
    assert_same_tensors(engine, fresh);
    const char *answer =
        reload(engine, edited(edited(other, "side: {", "flank: {"), "z: side", "z: flank"));
    assert_contains(answer, "  nodes.flank: added\n  nodes.side: removed\n");
    assert_contains(answer, "  started fresh: flank\n  dropped: side\n");
    nt_close(engine);
    nt_close(fresh);
}

TEST(reordered_columns_start_fresh_and_a_bound_input_keeps_the_hosts_order) {
    const char *model = edited(CELL, "  z: side", "  echo: x");
    nt_engine *engine = open_run(model, way_at(0));
    const nt_port echo = nt_output(engine, "y") + 1;
    put(engine, "x", (float[]){1, 2, 3});
    assert_contains(reload(engine, edited(model, "[a, b, c]", "[c, a, b]")),
                    "  started fresh: core, head, side, learn\n");
    step(engine, 1);
    assert_memory_equal(nt_view(engine, echo), ((float[]){3, 1, 2}), 12);
    assert_string_equal(nt_port_at(engine, nt_input(engine, "x"))->columns[0], "a");
    put(engine, "x", (float[]){4, 5, 6});
    reload(engine, model = edited(model, "[a, b, c]", "[b, c, a]"));
    step(engine, 1);
    assert_memory_equal(nt_view(engine, echo), ((float[]){5, 6, 4}), 12);
    assert_command_fails(
        engine, NT_RELOAD, edited(model, "[b, c, a]", "[b, c, d]"),
        "model.yaml:4:6: input 'x' is in use, and this edit would change its columns");
    assert_int_equal(nt_output(engine, "echo"), echo);
    assert_command_fails(engine, NT_RELOAD, edited(model, "[b, c, a]", "[a, b, c]"),
                         "output 'echo' is in use");
    nt_close(engine);
}

TEST(reordered_labels_start_their_weights_fresh_and_cannot_swap_a_bound_output) {
    const char *other = edited(CELL, "[p, q]", "[q, p]");
    nt_engine *engine = open_run(CELL, way_at(0));
    assert_true(nt_input(engine, "label") >= 0 && nt_output(engine, "z") >= 0);
    assert_contains(reload(engine, other), "  kept: core.state, side\n  started fresh: core.w_in, "
                                           "core.bias, core.w_rec, core.tau, head, learn\n");
    assert_int_not_equal(nt_output(engine, "y"), NT_NO_PORT);
    assert_command_fails(engine, NT_RELOAD, CELL,
                         "output 'y' is in use, and this edit would change its channels, which "
                         "follow an input's columns");
    nt_close(engine);
}

TEST(another_op_under_the_same_name_starts_all_behind_it_fresh) {
    nt_engine *engine = open_run(LEARNING_MODEL, way_at(0));
    assert_contains(command(engine, NT_SET, "nodes.norm.op=rms_norm"),
                    "  started fresh: norm, head\n");
    nt_close(engine);
}

TEST(a_model_can_be_edited_away_from_the_weights_that_it_started_with) {
    nt_engine *engine = open_run(CELL, way_at(0));
    check(engine, nt_save(engine, "first"));
    nt_close(engine);
    engine = open_run(CELL "weights: first", way_at(0));
    const uint32_t before = parameter_crc(engine);
    assert_contains(command(engine, NT_SET, "nodes.core.units=5"), "started fresh: core, head");
    check(engine, nt_save(engine, "first"));
    command(engine, NT_REVERT, NULL);
    assert_int_equal(parameter_crc(engine), before);
    assert_command_fails(engine, NT_SET, "weights=./first", "has 'core.w_in' as F32 [5, 3]");
    nt_close(engine);
}

/* Were most windows drawn from before the edit, they would have no label and make no step. */
TEST(a_replay_that_starts_fresh_is_drawn_from_its_start_on) {
    nt_engine *engine =
        open_text(edited(CELL, "window: 4ms", "replay: {length: 5s, windows: 1}"), way_at(0));
    run_on_noise(engine, 3000);
    command(engine, NT_SET, "nodes.core.units=5");
    run_on_noise(engine, 100);
    assert_in_range(*(const int64_t *)tensor(engine, "learn.steps"), 70, 100);
    nt_close(engine);
}

TEST(a_longer_fade_goes_on_from_where_the_one_under_way_is) {
    nt_engine *engine = open_text(
        HEAD "inputs: {x: 1}\nnodes: {it: {op: scale, from: x}}\noutputs: {y: it}", way_at(0));
    step(engine, 1);
    command(engine, NT_SET, "nodes.it.offset=1");
    step(engine, 3);
    const float before = *output(engine, "y");
    command(engine, NT_SET, "fade=2s");
    step(engine, 1);
    assert_below(fabsf(*output(engine, "y") - before), 0.011);
    nt_close(engine);
}

TEST(gains_go_when_the_plastic_edges_move_and_the_membranes_stay) {
    nt_engine *engine =
        open_run(edited(SMALL_MODEL, "reward: reward", "reward: reward, budget: 30"), way_at(0));
    const uint32_t v = tensor_crc(engine, "net.v");
    assert_contains(command(engine, NT_SET, "nodes.net.plasticity.post=middle"),
                    "  started fresh: net.gain, net.trace, net.touched\n");
    assert_int_equal(tensor_crc(engine, "net.v"), v);
    assert_true(*(const float *)tensor(engine, "net.gain") == 1);
    nt_close(engine);
}

TEST(a_network_is_loaded_again_only_if_its_file_has_changed) {
    const char *model = network_model("edges: edges.csv");
    write_file("edges.csv", "pre,post,weight\na,b,1\n");
    nt_engine *engine = open_run(model, way_at(0));
    write_file("edges.csv", "post,pre,weight\nb,a,1.0\n");
    assert_string_equal(reload(engine, NULL), "nothing changed\n");
    write_file("edges.csv", "pre,post,weight\na,b,1\nb,c,2\n");
    assert_contains(command(engine, NT_SET, "nodes.net.threshold=2"), "applied live keys");
    assert_contains(reload(engine, NULL),
                    "nodes.net: its network was loaded anew\n  started fresh: net\n");
    assert_int_equal(nt_port_at(engine, nt_spikes(engine, NULL))->size, 3);
    write_file("edges.csv", "pre,post,weight\na,b,1\nb,other,2\n");
    assert_command_fails(
        engine, NT_RELOAD, NULL,
        "spike port 'net.spikes' is in use, and this edit would change its neurons");
    nt_close(engine);
}

TEST(a_bad_edit_changes_nothing_and_names_its_line) {
    static const char *const edits[][3] = {
        {"units: 8", "unit: 8",
         "model.yaml:7:28: unknown key 'unit' in node 'core' (did you mean 'units'?)"},
        {"from: core", "from: [core", "model.yaml:8:"},
        {"1ms", "2ms", "model.yaml:2:9: 'period' cannot change while the model runs"},
        {"rate: 0.01", "rate: 0.01, momentum: 0",
         "model.yaml:13:82: optimizer 'adamw' does not have this key"},
        {"y: head", "y: {from: head, min: 2, max: 1}", "model.yaml:11:32: 'min' is above 'max'"},
        {"  y: head\n", "", "model.yaml:11:3: output 'y' is in use, and this edit would remove it"},
        {"y: head", "y: core",
         "model.yaml:11:6: output 'y' is in use, and this edit would change its size from 2 to 8"},
        {"kind: target", "kind: event",
         "model.yaml:5:10: input 'label' is in use, and this edit would change its kind"},
        {"units: 8", "units: 9",
         "model.yaml:7:3: tap 'core.state' is in use, and this edit would change its size from 8 "
         "to 9"},
        {"nodes:", "weights: none\nnodes:", "model.yaml:6:10: cannot find 'none'"},
    };
    nt_engine *engines[] = {open_text(CELL, way_at(0)), open_text(CELL, way_at(0))};
    for (size_t i = 0; i < 2; ++i)
        assert_true(nt_tap(engines[i], "core.state") >= 0 && nt_output(engines[i], "y") >= 0 &&
                    nt_input(engines[i], "label") >= 0);
    for (size_t i = 0; i < NT_COUNT(edits); ++i) {
        assert_command_fails(engines[0], NT_RELOAD, edited(CELL, edits[i][0], edits[i][1]),
                             edits[i][2]);
        assert_int_equal(run_on_noise(engines[0], 5), run_on_noise(engines[1], 5));
    }
    assert_command_fails(engines[0], NT_SET, testing_cuda() ? "backend=cpu" : "backend=cuda",
                         "'backend' cannot change");
    assert_same_tensors(engines[0], engines[1]);
    assert_int_equal(stats_of(engines[0]).reload_errors, NT_COUNT(edits) + 1);
    assert_int_equal(stats_of(engines[0]).reloads, 0);
    nt_close(engines[0]);
    nt_close(engines[1]);
}

TEST(handles_and_taps_keep_their_ports_while_others_come_and_go) {
    nt_engine *engine = open_text(CELL, way_at(0));
    const nt_port y = nt_output(engine, "y");
    const nt_port tap = nt_tap(engine, "core.h");
    const nt_port_info *info = nt_port_at(engine, y);
    run_on_noise(engine, 9);
    const char *other = edited(edited(CELL, "  y: head\n  z: side", "  first: side\n  y: head"),
                               "inputs:", "inputs:\n  extra: 5");
    reload(engine, other);
    assert_int_equal(nt_port_at(engine, y + 1)->kind, NT_PORT_GONE);
    assert_null(nt_view(engine, y + 1));
    assert_contains(nt_last_error(engine), "an edit has removed port 'z'");
    assert_true(nt_output(engine, "y") == y && nt_port_at(engine, y) == info &&
                nt_port_at(engine, tap + 1)->size == 5);
    run_on_noise(engine, 1);
    assert_int_equal(nt_tick_flags(engine), NT_EDITED);
    assert_memory_equal(nt_view(engine, tap), tensor(engine, "core.state"), 8 * sizeof(float));
    reload(engine, CELL);
    assert_int_equal(nt_output(engine, "z"), y + 1);
    assert_null(nt_port_at(engine, tap + 3));
    nt_close(engine);
}

TEST(outputs_go_in_a_straight_line_to_a_model_that_gives_others) {
    const char *model = HEAD
        "fade: 9ms\ninputs: {x: 1}\nnodes: {it: {op: scale, from: x, by: 10}}\noutputs: {y: it}";
    nt_engine *engine = open_text(model, way_at(0));
    put_one(engine, "x", 1);
    step(engine, 1);
    assert_contains(command(engine, NT_SET, "nodes.it.by=20"), "outputs fade over 9ms");
    assert_true(*output(engine, "y") == 10);
    for (int tick = 1; tick <= 11; ++tick) {
        step(engine, 1);
        assert_below(fabsf(*output(engine, "y") - fminf(20, 10.0F + (float)tick)), 1e-5);
        assert_int_equal(nt_tick_flags(engine) & ~(unsigned)NT_EDITED,
                         tick < 10 ? NT_OUTPUT_FADING : 0);
        if (tick != 4)
            continue;
        check(engine, nt_save(engine, "fading"));
        nt_close(engine);
        engine = open_text(edited(model, "by: 10", "by: 20"), way_at(0));
        check(engine, nt_load(engine, "fading"));
    }
    command(engine, NT_SET, "outputs.y={from: it, max: 5, max_rate: 1000}");
    step(engine, 1);
    assert_true(*output(engine, "y") == 19);
    step(engine, 14);
    assert_true(*output(engine, "y") == 5);
    nt_close(engine);
}

/* Had the zeros of the new past been learned from, the fit would be off by far more than its
 * prior makes it. */
TEST(nothing_is_learned_while_a_new_past_fills) {
    const char *model =
        HEAD "inputs: {x: 1, label: {size: 1, kind: target}}\nnodes:\n  old: {op: history, from: "
             "x, lags: 2ms}\n"
             "  fit: {op: rls, from: old, target: label, prior: 1e9, forgetting: 1}\n";
    nt_engine *engine = open_text(model, way_at(0));
    teach(engine, 50, 20);
    assert_null(strstr(command(engine, NT_SET, "nodes.aside={op: history, from: x, lags: 9s}"),
                       "nothing is learned"));
    assert_contains(command(engine, NT_SET, "nodes.old.lags=20ms"),
                    "nothing is learned for 20 ticks");
    teach(engine, 50, 20);
    const double *weight = tensor(engine, "fit.weight");
    assert_below(fabs(weight[0] - 2) + fabs(weight[1]), 1e-3);
    nt_close(engine);
}

TEST(revert_brings_back_the_model_and_weights_from_before_the_last_edit) {
    static const char *const edits[] = {"learn.learning_rate=0.3", "nodes.core.units=3"};
    for (size_t i = 0; i < NT_COUNT(edits); ++i) {
        nt_engine *engine = open_run(LEARNING_MODEL, way_at(0));
        assert_command_fails(engine, NT_REVERT, NULL, "there is no edit to revert");
        const uint32_t before[] = {parameter_crc(engine), tensor_crc(engine, "head.weight.mean"),
                                   tensor_crc(engine, "fit.factors")};
        command(engine, NT_SET, edits[i]);
        run_on_noise(engine, 30);
        assert_string_equal(reload(engine, NULL), "nothing changed\n");
        assert_contains(command(engine, NT_REVERT, NULL),
                        "reverted the model and its weights at tick 80\n");
        assert_int_equal(parameter_crc(engine), before[0]);
        assert_int_equal(tensor_crc(engine, "head.weight.mean"), before[1]);
        assert_int_equal(tensor_crc(engine, "fit.factors"), before[2]);
        assert_string_equal(command(engine, NT_GET, "learn.learning_rate"), "0.001\n");
        /* The update that was in flight came from the other weights. */
        const uint32_t weight = tensor_crc(engine, "head.weight");
        run_on_noise(engine, 3);
        assert_int_equal(tensor_crc(engine, "head.weight"), weight);
        assert_true(nt_tick_flags(engine) & NT_OUTPUT_FADING);
        assert_command_fails(engine, NT_REVERT, NULL, "there is no edit to revert");
        nt_close(engine);
    }
}

static void edit_harmlessly(nt_engine *engine, uint64_t choice, int number) {
    static const char *const keys[] = {"learn.clip", "outputs.y.max", "inputs.spare"};
    command(engine, NT_SET,
            choice % 4 < NT_COUNT(keys)
                ? text_of("%s=%d", keys[choice % 4], number)
                : text_of("stream={address: 'ipc://s', topics: {core: %dms}}", number));
    assert_string_equal(reload(engine, NULL), "nothing changed\n");
}

TEST(edits_that_lose_no_weights_leave_lost_ones_two_reverts_away) {
    for (uint64_t seed = 1; seed <= 4; ++seed) {
        nt_engine *engine = open_run(edited(CELL, "y: head", "y: {from: head}"), way_at(0));
        const uint32_t trained = parameter_crc(engine);
        command(engine, NT_SET, seed % 2 ? "nodes.core.units=3" : "inputs.label.columns=[q, p]");
        const int edits = 1 + (int)(nt_mix(seed) % 20);
        for (int i = 1; i <= edits; ++i)
            edit_harmlessly(engine, nt_mix(100 * seed + (uint64_t)i), i);
        command(engine, NT_REVERT, NULL);
        command(engine, NT_REVERT, NULL);
        assert_int_equal(parameter_crc(engine), trained);
        nt_close(engine);
    }
}

TEST(the_longest_trained_weights_outlast_any_number_of_edits_that_lose_others) {
    nt_engine *engine = open_run(CELL, way_at(0));
    command(engine, NT_SET, "nodes.core.units=2");
    run_on_noise(engine, 200);
    const uint32_t trained = parameter_crc(engine);
    for (int units = 3; units < 20; ++units) {
        command(engine, NT_SET, text_of("nodes.core.units=%d", units));
        run_on_noise(engine, (int)(nt_mix((uint64_t)units) % 30));
    }
    int reverts = 0;
    for (; parameter_crc(engine) != trained; ++reverts)
        command(engine, NT_REVERT, NULL);
    assert_in_range(reverts, 2, 8);
    nt_close(engine);
}

TEST(reordered_labels_do_not_start_from_weights_for_the_old_order) {
    nt_engine *engine = open_run(CELL, way_at(0));
    check(engine, nt_save(engine, "ordered"));
    const uint32_t trained = tensor_crc(engine, "head.weight");
    command(engine, NT_SET, "weights=ordered");
    command(engine, NT_SET, "inputs.label.columns=[q, p]");
    assert_int_not_equal(tensor_crc(engine, "head.weight"), trained);
    nt_close(engine);
}

TEST(the_latest_override_wins_until_it_is_unset) {
    nt_options options = *way_at(0);
    options.overrides = (const char *[]){"learn.learning_rate=0.2"};
    options.override_count = 1;
    nt_engine *engine = open_text(CELL, &options);
    assert_string_equal(reload(engine, edited(CELL, "0.01", "0.05")),
                        "nothing changed\n  an edit has no effect, since the override "
                        "'learn.learning_rate=0.2' wins\n");
    assert_contains(command(engine, NT_SET, "learn.learning_rate=0.3"),
                    "learn.learning_rate: 0.2 -> 0.3\n");
    assert_command_fails(engine, NT_UNSET, "learn.learning",
                         "has no override; there are learn.learning_rate=0.3");
    assert_contains(command(engine, NT_UNSET, "learn.learning_rate"),
                    "learn.learning_rate: 0.3 -> 0.05\n");
    assert_string_equal(command(engine, NT_GET, "learn.clip"), "null\n");
    assert_contains(command(engine, NT_GET, "inputs.x"),
                    "inputs.x.columns: [a, b, c]\ninputs.x.kind: level\n");
    assert_contains(command(engine, NT_GET, NULL), "nodes.head.op: dense\n");
    assert_command_fails(engine, NT_GET, "learn.clap", "did you mean 'learn.cl");
    assert_command_fails(engine, NT_SET, NULL, "'set' needs PATH=VALUE");
    assert_command_fails(engine, NT_SET, "learn.learning_rate", "write it as PATH=VALUE");
    assert_command_fails(engine, NT_SAVE, NULL, "name a file to save to");
    nt_close(engine);
}

TEST(a_learner_can_be_added_frozen_and_taken_away) {
    const char *plain = edited(CELL, "learn:", "#");
    nt_engine *engine = open_run(plain, way_at(0));
    const uint32_t first = parameter_crc(engine);
    command(engine, NT_FREEZE, NULL);
    reload(engine, CELL);
    run_on_noise(engine, 20);
    assert_int_equal(parameter_crc(engine), first);
    assert_int_equal(loss_of(engine, 0).ticks, 20);
    command(engine, NT_UNFREEZE, NULL);
    run_on_noise(engine, 20);
    const uint32_t learned = parameter_crc(engine);
    reload(engine, plain);
    run_on_noise(engine, 20);
    assert_true(learned != first && parameter_crc(engine) == learned);
    assert_false(nt_loss_at(engine, 0, &(nt_loss){0}, sizeof(nt_loss)));
    nt_close(engine);
}

TEST(columns_that_are_left_out_for_a_while_cannot_come_back_swapped) {
    nt_engine *engine = open_text(HEAD "inputs: {x: 2}\nnodes: {it: {op: scale, from: "
                                       "x}}\noutputs: {y: {from: it, columns: [a, b]}}",
                                  way_at(0));
    assert_int_not_equal(nt_output(engine, "y"), NT_NO_PORT);
    command(engine, NT_SET, "outputs.y=it");
    assert_command_fails(engine, NT_SET, "outputs.y.columns=[b, a]", "would change its columns");
    command(engine, NT_SET, "outputs.y.columns=[a, b]");
    nt_close(engine);
}

TEST(a_topic_is_not_under_the_one_that_its_name_starts_with) {
    nt_engine *engine = open_text(CELL "stream: {address: 'ipc://s'}", way_at(0));
    command(engine, NT_SET, "stream.topics.core.state=2ms");
    command(engine, NT_SET, "stream.topics.core=3ms");
    command(engine, NT_UNSET, "stream.topics.core.state");
    nt_close(engine);
}

TEST_MAIN(
    cmocka_unit_test(a_topic_is_not_under_the_one_that_its_name_starts_with),
    cmocka_unit_test(columns_that_are_left_out_for_a_while_cannot_come_back_swapped),
    cmocka_unit_test(a_live_key_is_from_the_next_tick_what_it_would_be_at_open),
    cmocka_unit_test(edits_that_touch_no_result_leave_every_bit),
    cmocka_unit_test(a_wider_cell_starts_fresh_with_all_that_reads_it_and_the_rest_stays),
    cmocka_unit_test(the_report_names_what_only_affects_initialisation_and_what_went),
    cmocka_unit_test(reordered_columns_start_fresh_and_a_bound_input_keeps_the_hosts_order),
    cmocka_unit_test(reordered_labels_start_their_weights_fresh_and_cannot_swap_a_bound_output),
    cmocka_unit_test(another_op_under_the_same_name_starts_all_behind_it_fresh),
    cmocka_unit_test(a_model_can_be_edited_away_from_the_weights_that_it_started_with),
    cmocka_unit_test(a_replay_that_starts_fresh_is_drawn_from_its_start_on),
    cmocka_unit_test(a_longer_fade_goes_on_from_where_the_one_under_way_is),
    cmocka_unit_test(gains_go_when_the_plastic_edges_move_and_the_membranes_stay),
    cmocka_unit_test(a_network_is_loaded_again_only_if_its_file_has_changed),
    cmocka_unit_test(a_bad_edit_changes_nothing_and_names_its_line),
    cmocka_unit_test(handles_and_taps_keep_their_ports_while_others_come_and_go),
    cmocka_unit_test(outputs_go_in_a_straight_line_to_a_model_that_gives_others),
    cmocka_unit_test(nothing_is_learned_while_a_new_past_fills),
    cmocka_unit_test(revert_brings_back_the_model_and_weights_from_before_the_last_edit),
    cmocka_unit_test(edits_that_lose_no_weights_leave_lost_ones_two_reverts_away),
    cmocka_unit_test(the_longest_trained_weights_outlast_any_number_of_edits_that_lose_others),
    cmocka_unit_test(reordered_labels_do_not_start_from_weights_for_the_old_order),
    cmocka_unit_test(the_latest_override_wins_until_it_is_unset),
    cmocka_unit_test(a_learner_can_be_added_frozen_and_taken_away))
