/* Which requests the viewer answers. Any page that the user has open can send one. */
#ifndef NT_TOOLS_NEUROTICK_VIEW_ADMISSION_H
#define NT_TOOLS_NEUROTICK_VIEW_ADMISSION_H

/* Why a request with these headers is refused, or NULL. Any argument may be NULL. */
const char *reason_to_refuse(const char *host, const char *origin, const char *allowed_host);

#endif
