/* Marks that steer differentiation. They have no definitions: the engine replaces each call once all requests are
 * served. */

#pragma once

#include "base/names.h"

/* Has the value of `value`, and the derivative of `formula`. */
PURE float PUBLIC(attachf)(float value, float formula);
PURE double PUBLIC(attach)(double value, double formula);
PURE long double PUBLIC(attachl)(long double value, long double formula);

/* Has the value of `value`, and no derivative. */
PURE float PUBLIC(detachf)(float value);
PURE double PUBLIC(detach)(double value);
PURE long double PUBLIC(detachl)(long double value);
