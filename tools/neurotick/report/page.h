/* Writes the report's page: its style, its script and its data, in one file. */
#ifndef NT_TOOLS_NEUROTICK_REPORT_PAGE_H
#define NT_TOOLS_NEUROTICK_REPORT_PAGE_H

#include <stdio.h>

/* An earlier report is known by this start. */
#define PAGE_START "<!doctype html>\n<meta name=\"generator\" content=\"neurotick run --report\">\n"

/* Writes all that follows PAGE_START. `summary` is plain text, and `data` is JSON. */
void page_write(FILE *to, const char *title, const char *summary, const char *data);

#endif
