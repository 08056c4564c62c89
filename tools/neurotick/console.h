/* What the command shows on a terminal, and its tables of latency. */
#ifndef NT_TOOLS_NEUROTICK_CONSOLE_H
#define NT_TOOLS_NEUROTICK_CONSOLE_H

#include "tools/neurotick/command.h"

/* Rewrites the last line of stderr, cut to the terminal's width. Does nothing off a terminal. */
void console_status(const char *format, ...) NT_PRINTF(1);
void console_clear(void);

/* Prints whole lines to stderr, after the command's name and in place of the status line. */
void console_say(const char *format, ...) NT_PRINTF(1);

void print_latency_header(FILE *to, const char *title);
void print_latency_row(FILE *to, const char *name, const nt_latency *latency);

/* Prints `"name": {"p50": ...}`, in microseconds. */
void print_latency_json(FILE *to, const char *name, const nt_latency *latency);

/* Prints `"name": "value"`. */
void print_text_json(FILE *to, const char *name, const char *value);

/* The counts of armed launch: a line if there are any, or fields of JSON. */
void print_arming(FILE *to, const nt_stats *stats);
void print_arming_json(FILE *to, const nt_stats *stats);

#endif
