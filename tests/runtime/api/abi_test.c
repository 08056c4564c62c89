/* Built plugins and hosts depend on these numbers. A struct may only gain lines at its end. */
#include <neurotick/plugin.h>
#include <neurotick/stream.h>

#include "tests/support/harness.h"

#define AT(type, field, offset) assert_int_equal(offsetof(type, field), offset)

TEST(the_plugins_table) {
    assert_int_equal(NT_PLUGIN_ABI_MAJOR, 1);
    AT(nt_plugin_class, abi_major, 0);
    AT(nt_plugin_class, abi_minor, 4);
    AT(nt_plugin_class, size, 8);
    AT(nt_plugin_class, id, 16);
    AT(nt_plugin_class, create, 24);
    AT(nt_plugin_class, destroy, 32);
    AT(nt_plugin_class, activate, 40);
    AT(nt_plugin_class, before_act, 48);
    AT(nt_plugin_class, after_act, 56);
    assert_int_equal(sizeof(nt_plugin_class), 64);
}

TEST(the_hosts_table) {
    AT(nt_plugin_host, abi_major, 0);
    AT(nt_plugin_host, abi_minor, 4);
    AT(nt_plugin_host, size, 8);
    AT(nt_plugin_host, name, 16);
    AT(nt_plugin_host, period_ns, 24);
    AT(nt_plugin_host, streams, 32);
    AT(nt_plugin_host, seed, 40);
    AT(nt_plugin_host, refuse, 48);
    AT(nt_plugin_host, refused, 56);
    AT(nt_plugin_host, allocate, 64);
    AT(nt_plugin_host, count, 72);
    AT(nt_plugin_host, text, 80);
    AT(nt_plugin_host, number, 88);
    AT(nt_plugin_host, numbers, 96);
    AT(nt_plugin_host, ticks, 104);
    AT(nt_plugin_host, choice, 112);
    AT(nt_plugin_host, item, 120);
    AT(nt_plugin_host, file, 128);
    AT(nt_plugin_host, column, 136);
    AT(nt_plugin_host, group, 144);
    AT(nt_plugin_host, neuron_id, 152);
    AT(nt_plugin_host, neuron_index, 160);
    AT(nt_plugin_host, inbox, 168);
    AT(nt_plugin_host, feed, 176);
    AT(nt_plugin_host, watch, 184);
    AT(nt_plugin_host, state, 192);
    AT(nt_plugin_host, write, 200);
    AT(nt_plugin_host, read, 208);
    AT(nt_plugin_host, latest, 216);
    AT(nt_plugin_host, stop, 224);
    AT(nt_plugin_host, log, 232);
    AT(nt_plugin_host, feed_indices, 240);
    AT(nt_plugin_host, write_indices, 248);
    AT(nt_plugin_host, spike_steps, 256);
    AT(nt_plugin_host, integer, 264);
    AT(nt_plugin_host, confine, 272);
    AT(nt_plugin_host, write_as, 280);
    AT(nt_plugin_host, key, 288);
    AT(nt_plugin_host, take_clock, 296);
    AT(nt_plugin_host, cue, 304);
    AT(nt_plugin_host, flags, 312);
    AT(nt_plugin_host, fallback, 320);
    AT(nt_plugin_host, withhold, 328);
    AT(nt_plugin_host, statistics, 336);
    AT(nt_plugin_host, need_real_time, 344);
    AT(nt_plugin_host, spike_times, 352);
    assert_int_equal(sizeof(nt_plugin_host), 360);
}

TEST(what_passes_between_them) {
    AT(nt_plugin_port, type, 8);
    AT(nt_plugin_port, columns, 16);
    AT(nt_plugin_port, kind, 24);
    AT(nt_plugin_port, has_fallback, 28);
    AT(nt_plugin_port, steps, 32);
    assert_int_equal(sizeof(nt_plugin_port), 40);
    AT(nt_plugin_group, count, 8);
    assert_int_equal(sizeof(nt_plugin_group), 16);
    AT(nt_plugin_cell, number, 8);
    assert_int_equal(sizeof(nt_plugin_cell), 16);
    AT(nt_plugin_parcel, bytes, 8);
    AT(nt_plugin_parcel, shape, 16);
    AT(nt_plugin_parcel, number, 32);
    AT(nt_plugin_parcel, sent_ns, 40);
    assert_int_equal(sizeof(nt_plugin_parcel), 48);
    assert_true(NT_PLUGIN_EVENT == 1 && NT_PLUGIN_TARGET == 2 && NT_PLUGIN_F64 == 1 &&
                NT_PLUGIN_BIT == 4);
}

TEST(what_a_host_fills) {
    AT(nt_options, launch, 96);
    AT(nt_options, plugin_count, 120);
    AT(nt_options, no_stream, 128);
    assert_int_equal(sizeof(nt_options), 136);
    AT(nt_run_options, lock_memory, 61);
    assert_int_equal(sizeof(nt_run_options), 64);
    AT(nt_services, user, 48);
    assert_int_equal(sizeof(nt_services), 56);
}

TEST(what_a_host_reads) {
    AT(nt_stats, skipped_indices, 352);
    AT(nt_stats, saturated_inputs, 360);
    AT(nt_stats, unlearned_after_edits, 392);
    AT(nt_stats, resting_updates, 432);
    AT(nt_stats, unsure_outputs, 440);
    AT(nt_stats, unlearned_after_guards, 448);
    AT(nt_input_stats, unlearned_ticks, 48);
}

TEST(what_a_subscriber_gets) {
    AT(nt_record, kind, 8);
    AT(nt_record, type, 12);
    AT(nt_record, data, 16);
    AT(nt_record, count, 24);
    AT(nt_record, tick, 32);
    AT(nt_record, time_ns, 40);
    AT(nt_record, sequence, 48);
    AT(nt_record, generation, 56);
    AT(nt_subscriber_stats, lost_messages, 16);
    AT(nt_subscriber_stats, dropped_records, 32);
}

TEST_MAIN(cmocka_unit_test(the_plugins_table), cmocka_unit_test(the_hosts_table),
          cmocka_unit_test(what_passes_between_them), cmocka_unit_test(what_a_host_fills),
          cmocka_unit_test(what_a_host_reads), cmocka_unit_test(what_a_subscriber_gets))
