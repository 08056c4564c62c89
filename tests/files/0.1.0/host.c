/* A host of release 0.1.0, which is built against that release's headers. Bytes of its own follow
 * each struct that it passes, so a library that took one for today's size would show. */
#include <stdio.h>
#include <string.h>

#include <neurotick/neurotick.h>

#define FOLLOWED(type)                                                                             \
    struct {                                                                                       \
        type given;                                                                                \
        unsigned char after[512];                                                                  \
    }

int main(void) {
    FOLLOWED(nt_options) options;
    FOLLOWED(nt_run_options) run;
    FOLLOWED(nt_stats) stats;
    memset(&options, 0xff, sizeof options);
    memset(&run, 0xff, sizeof run);
    memset(&stats, 0xff, sizeof stats);
    options.given = (nt_options){sizeof(nt_options), .threads = 1};
    run.given = (nt_run_options){sizeof(nt_run_options), .ticks = 5};

    nt_error error;
    nt_engine *engine = nt_open("model.yaml", &options.given, &error);
    if (!engine) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    const nt_port x = nt_input(engine, "x");
    const nt_port y = nt_output(engine, "y");
    const nt_port_info *info = nt_port_at(engine, y);
    printf("%s of %zu, in a batch of %zu\n", info->name, info->size, nt_describe(engine)->batch);
    for (int tick = 0; tick < 3; ++tick) {
        float value = 4;
        if (nt_write(engine, x, &value, 1) || nt_step(engine) || nt_read(engine, y, &value, 1))
            return 1;
        printf("%g%s\n", (double)value,
               nt_tick_flags(engine) & NT_OUTPUT_LIMITED ? " at most" : "");
    }
    if (nt_run(engine, &run.given) || nt_save(engine, "saved") || nt_load(engine, "saved"))
        return 1;
    nt_stats_read(engine, &stats.given, sizeof(nt_stats));
    printf("%d ticks, %d limited\n", (int)stats.given.ticks, (int)stats.given.limited_outputs);
    nt_close(engine);
    return memcmp(stats.after, options.after, sizeof stats.after) != 0;
}
