/* The status line, failures and latency tables. */
#include "tools/neurotick/console.h"

#include <inttypes.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <unistd.h>

void console_status(const char *format, ...) {
    struct winsize window = {0};
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) != 0)
        return;
    char line[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    fprintf(stderr, "\r%.*s\033[K", window.ws_col ? window.ws_col - 1 : 79, line);
}

void console_clear(void) {
    console_status("%s", "");
}

void console_say(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    flockfile(stderr);
    console_clear();
    fputs("neurotick: ", stderr);
    vfprintf(stderr, format, arguments);
    funlockfile(stderr);
    va_end(arguments);
}

int report_failure(const char *message) {
    console_say("%s\n", message);
    return EXIT_FAILED;
}

int report_wrong_call(const char *message, const char *command) {
    fprintf(stderr, "neurotick: %s\nSee `neurotick %s%s--help`.\n", message, command,
            *command ? " " : "");
    return EXIT_WRONG_CALL;
}

static double microseconds(uint64_t nanoseconds) {
    return (double)nanoseconds / 1000;
}

void print_latency_header(FILE *to, const char *title) {
    fprintf(to, "%-24s %9s %9s %9s %9s\n", title, "p50", "p99", "p99.9", "max");
}

void print_latency_row(FILE *to, const char *name, const nt_latency *latency) {
    if (latency->count)
        fprintf(to, "%-24s %9.1f %9.1f %9.1f %9.1f\n", name, microseconds(latency->p50_ns),
                microseconds(latency->p99_ns), microseconds(latency->p999_ns),
                microseconds(latency->max_ns));
}

void print_latency_json(FILE *to, const char *name, const nt_latency *latency) {
    fprintf(to, "\"%s\": {\"p50\": %.3f, \"p99\": %.3f, \"p999\": %.3f, \"max\": %.3f}", name,
            microseconds(latency->p50_ns), microseconds(latency->p99_ns),
            microseconds(latency->p999_ns), microseconds(latency->max_ns));
}

void print_text_json(FILE *to, const char *name, const char *value) {
    fprintf(to, "\"%s\": \"", name);
    for (; *value; ++value) {
        if (*value == '"' || *value == '\\' || (unsigned char)*value < ' ')
            fprintf(to, "\\u%04x", (unsigned)*value);
        else
            fputc(*value, to);
    }
    fputc('"', to);
}

void print_arming(FILE *to, const nt_stats *stats) {
    if (stats->armed_acts || stats->give_ups || stats->disarms)
        fprintf(to,
                "armed: %" PRIu64 " answered, %" PRIu64 " gave up, %" PRIu64
                " second attempts, %" PRIu64 " called off\n",
                stats->armed_acts, stats->give_ups, stats->second_attempts, stats->disarms);
}

void print_arming_json(FILE *to, const nt_stats *stats) {
    fprintf(to,
            "\"armed_acts\": %" PRIu64 ", \"give_ups\": %" PRIu64 ", \"second_attempts\": %" PRIu64
            ", \"disarms\": %" PRIu64,
            stats->armed_acts, stats->give_ups, stats->second_attempts, stats->disarms);
}
