/* The `neurotick` command: picks the subcommand. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "graphs/model/suggest.h"
#include "tools/neurotick/command.h"

typedef struct subcommand {
    const char *name;
    const char *arguments;
    const char *help;
    unsigned options;
    int (*run)(const request *r);
} subcommand;

static const subcommand subcommands[] = {
    {"init", "FILE", "Print a model to start from, for a log, an ONNX file or an edge list.",
     FOR_INIT, command_init},
    {"run", "MODEL", "Run a model at its cadence.", FOR_RUN, command_run},
    {"check", "MODEL", "Check a model, and show its nodes, shapes, memory and back end.", FOR_CHECK,
     command_check},
    {"bench", "[MODEL]",
     "Check a model's results, then time it. Without one, time the built-in cases.", FOR_BENCH,
     command_bench},
    {"ctl", "REQUEST",
     "Ask a running model: stats, get [PATH], set PATH=VALUE, unset PATH, freeze, unfreeze, save "
     "[FILE], reload or revert.",
     FOR_CTL, command_ctl},
    {"view", "[URL]", "Show a model's stream in a browser.", FOR_VIEW, command_view},
    {"listen", "[URL]", "Print a model's stream, as a line of JSON for each record.", FOR_LISTEN,
     command_listen},
    {"record", "[URL]", "Record a model's stream as MCAP.", FOR_RECORD, command_record},
    {"relay", "[URL]", "Pass a model's stream on, over tcp or as JSON over udp.", FOR_RELAY,
     command_relay},
    {"inspect", "FILE", "List the tensors of a checkpoint, or of a file of weights.", 1U << 31,
     command_inspect},
    {"export", "MODEL",
     "Write an onnx node with its learned weights, or quantised weights as integers.", FOR_EXPORT,
     command_export},
    {"keys", "", "Print the reference of model keys, as Markdown.", 1U << 31, command_keys},
    {"schema", "", "Print the same as a JSON Schema, for editors.", 1U << 31, command_schema},
};

static void print_usage(FILE *to) {
    fputs("neurotick runs a neural model inside a real-time loop.\n\n", to);
    for (const subcommand *s = subcommands; s < subcommands + NT_COUNT(subcommands); ++s)
        fprintf(to, "  neurotick %-7s %-8s %s\n", s->name, s->arguments, s->help);
    fputs("  neurotick --version\n\n"
          "`neurotick COMMAND --help` lists a command's options.\n"
          "`python3 -m neurotick convert` makes a log of a ROS bag, a ULog or Parquet.\n"
          "Exit status: 0 done; 1 a bad model, data file or run; 2 a wrong call.\n",
          to);
}

static int run_subcommand(const subcommand *s, request *r, int count, char **arguments) {
    nt_failure failure;
    if (!request_parse(r, s->options, count, arguments, &failure))
        return report_wrong_call(failure.message, s->name);
    if (r->help) {
        printf("Usage: neurotick %s %s [OPTION]...\n%s\n\n", s->name, s->arguments, s->help);
        request_print_options(stdout, s->options);
        return EXIT_DONE;
    }
    if (!r->model && s->arguments[0] && s->arguments[0] != '[')
        return report_wrong_call(s->arguments[0] == 'M'   ? "name a model file"
                                 : s->arguments[0] == 'R' ? "name a request"
                                                          : "name a file",
                                 s->name);
    if (r->model && !s->arguments[0])
        return report_wrong_call("this command takes no model", s->name);
    return s->run(r);
}

static int dispatch(request *r, int count, char **arguments) {
    if (count < 2) {
        print_usage(stderr);
        return EXIT_WRONG_CALL;
    }
    const char *name = arguments[1];
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        print_usage(stdout);
        return EXIT_DONE;
    }
    if (strcmp(name, "--version") == 0) {
        printf("neurotick %s\n", nt_version());
        return EXIT_DONE;
    }
    nt_suggestion suggestion = {.unknown = name};
    for (const subcommand *s = subcommands; s < subcommands + NT_COUNT(subcommands); ++s) {
        if (strcmp(s->name, name) == 0)
            return run_subcommand(s, r, count - 2, arguments + 2);
        nt_suggestion_offer(&suggestion, s->name);
    }
    nt_failure failure;
    (void)nt_fail_suggesting(&failure, NT_FAILED_ARGUMENT, NULL, &suggestion,
                             "unknown command '%s'", name);
    return report_wrong_call(failure.message, "");
}

/* A recording or a checkpoint would take the number of a closed stream, and get its messages.
 * Writing to the stand-in fails, as it would have. */
static void fill_closed_streams(void) {
    int stand_in = 0;
    do
        stand_in = open("/dev/null", O_RDONLY);
    while (stand_in >= 0 && stand_in <= STDERR_FILENO);
    if (stand_in >= 0)
        close(stand_in);
}

int main(int count, char **arguments) {
    fill_closed_streams();
    /* A closed pipe, or a limit on size, is then a write error, which is reported like any other.
     */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    request r = {.open.overrides = calloc((size_t)count + 1, sizeof(char *))};
    int status =
        r.open.overrides ? dispatch(&r, count, arguments) : report_failure("out of memory");
    free(r.open.overrides);
    nt_pool_release(&r.pool);
    if ((fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE) {
        fprintf(stderr, "neurotick: cannot write to stdout: %s\n", strerror(errno));
        return EXIT_FAILED;
    }
    return status;
}
