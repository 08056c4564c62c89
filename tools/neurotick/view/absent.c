/* `neurotick view`, in a build that has no web server. */
#include "tools/neurotick/command.h"

int command_view(const request *r) {
    (void)r;
    return report_failure(
        "this build has no viewer; install civetweb (libcivetweb-dev), and build it again");
}
