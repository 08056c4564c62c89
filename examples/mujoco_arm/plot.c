/* Draws the errors over time, on a logarithmic scale. */
#include <math.h>
#include <stdio.h>

#include "arm.h"

#define LEFT 60
#define TOP 40
#define WIDTH 720
#define DECADE 70
#define DECADES 4 /* down from 100 mrad */
#define MARGIN 35 /* half a decade more */
#define BOTTOM (TOP + DECADES * DECADE + MARGIN)
#define GREY "#888888"
#define BLUE "#1565c0"

static double x_of(int tick) {
    return LEFT + (double)WIDTH * tick / TICKS;
}

static double y_of(double mrad) {
    return fmin(BOTTOM, TOP + DECADE * (2.5 - log10(mrad)));
}

static void draw_text(FILE *to, double x, double y, const char *anchor, const char *colour,
                      const char *text) {
    fprintf(to, "<text x='%.0f' y='%.0f' text-anchor='%s' fill='%s'>%s</text>\n", x, y, anchor,
            colour, text);
}

static void draw_axes(FILE *to) {
    char label[16];
    for (int decade = 0; decade <= DECADES; ++decade) {
        const double mrad = pow(10, 2 - decade);
        snprintf(label, sizeof label, "%g", mrad);
        fprintf(to, "<path d='M%d %.0fh%d' stroke='#dddddd'/>\n", LEFT, y_of(mrad), WIDTH);
        draw_text(to, LEFT - 8, y_of(mrad) + 4, "end", "black", label);
    }
    for (int tick = 0; tick <= TICKS; tick += 5000) {
        snprintf(label, sizeof label, "%d s", tick / 1000);
        draw_text(to, x_of(tick), BOTTOM + 20, "middle", "black", label);
    }
    fprintf(to, "<path d='M%.0f %dV%d' stroke='black' stroke-dasharray='4'/>\n", x_of(PAYLOAD_TICK),
            TOP, BOTTOM);
    draw_text(to, x_of(PAYLOAD_TICK), TOP - 6, "middle", "black", "payload");
    draw_text(to, LEFT, TOP - 18, "start", "black", "Tracking error in mrad, a line for each seed");
    draw_text(to, LEFT + WIDTH, TOP - 22, "end", GREY, "PD control alone");
    draw_text(to, LEFT + WIDTH, TOP - 6, "end", BLUE, "with the learned torque");
}

static void draw_curve(FILE *to, const errors *e, const char *colour) {
    fprintf(to, "<polyline fill='none' stroke='%s' opacity='0.55' points='", colour);
    for (int window = 0; window < WINDOWS; ++window)
        fprintf(to, "%.0f,%.0f ", x_of(window * WINDOW + WINDOW / 2),
                y_of(1000 * sqrt(e->of_window[window])));
    fprintf(to, "'/>\n");
}

bool write_plot(const char *path, const errors *alone, const errors *learned, int seeds) {
    FILE *to = fopen(path, "w");
    if (!to)
        return false;
    fprintf(to,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' "
            "font-family='sans-serif' font-size='13'>\n"
            "<rect width='100%%' height='100%%' fill='white'/>\n",
            LEFT + WIDTH + 30, BOTTOM + 35);
    draw_axes(to);
    for (int i = 0; i < seeds; ++i) {
        draw_curve(to, &alone[i], GREY);
        draw_curve(to, &learned[i], BLUE);
    }
    fprintf(to, "</svg>\n");
    const bool written = !ferror(to);
    return fclose(to) == 0 && written;
}
