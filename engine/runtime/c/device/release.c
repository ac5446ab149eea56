/* Ends a request on a GPU. */

#include "tape/release.h"
#include "tape/chunks.h"

INLINE void PUBLIC(release)(Context *context) {
  if (context->chunk)
    PUBLIC(passive_release_chunks)(context->chunk);
}
