/* What the manual's C snippets take for granted: a robot that lasts ten ticks, and a camera. */
#include <neurotick/stream.h>

static nt_error error;
static struct { float pressure[500]; } state;
static float hertz[2];
static unsigned char pixels[640 * 480 * 3];
static int sent;

#define robot_wait(state) (sent < 10)
#define robot_send(hertz) ++sent
#define plot(tick, values, count) (void)(values)
