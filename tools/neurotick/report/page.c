/* Users' text gets into the page only through the two escapes here, and the script sets it as text.
 */
#include "tools/neurotick/report/page.h"

#include "report_files.inc"

static void put_text(FILE *to, const char *text) {
    for (; *text; ++text) {
        if (*text == '<' || *text == '>' || *text == '&')
            fprintf(to, "&#%d;", *text);
        else
            fputc(*text, to);
    }
}

/* In JSON, a '<' can stand only within a string. */
static void put_data(FILE *to, const char *json) {
    for (; *json; ++json) {
        if (*json == '<')
            fputs("\\u003c", to);
        else
            fputc(*json, to);
    }
}

void page_write(FILE *to, const char *title, const char *summary, const char *data) {
    fputs("<meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
          "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n<title>",
          to);
    put_text(to, title);
    fputs("</title>\n<style>\n" PAGE_CSS "</style>\n<h1>", to);
    put_text(to, title);
    fputs("</h1>\n<main></main>\n<section id=\"summary\">\n<h2>Figures and troubles</h2>\n<pre>",
          to);
    put_text(to, summary);
    fputs("</pre>\n</section>\n<script type=\"application/json\" id=\"data\">", to);
    put_data(to, data);
    fputs("</script>\n<script>\n" PLOT_JS PAGE_JS "</script>\n", to);
}
