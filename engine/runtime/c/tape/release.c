/* Ends a request on a CPU: replays its log, and gives up all that its context owns. A GPU has its own definition, in
 * `device/release.c`. */

#include "tape/release.h"

#include "shadows/spares.h"
#include "tape/chunks.h"
#include "tape/log.h"
#include "tape/pool.h"

INLINE void PUBLIC(release)(Context *context) {
  if (context->log)
    PUBLIC(passive_replay)(context->log);
  if (context->spares)
    PUBLIC(passive_release_spares)(context->spares);
  if (context->chunk)
    PUBLIC(passive_release_chunks)(context->chunk);
  if (context->pool)
    PUBLIC(passive_release_pool)(context->pool);
}
