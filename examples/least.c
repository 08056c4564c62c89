/* The least host: it runs a model for 1,000 ticks, and leaves the inputs to that model's plugins.
 * Usage: example_least MODEL */
#include <stdio.h>

#include <neurotick/neurotick.h>

int main(int count, char **arguments) {
    nt_error error;
    nt_engine *engine = nt_open(count > 1 ? arguments[1] : NULL, NULL, &error);
    if (!engine) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    const nt_status status =
        nt_run(engine, &(nt_run_options){sizeof(nt_run_options), .ticks = 1000});
    if (status == NT_OK)
        printf("ran to tick %llu\n", (unsigned long long)nt_tick(engine));
    else
        fprintf(stderr, "%s\n", nt_last_error(engine));
    nt_close(engine);
    return status != NT_OK;
}
