/* Lets tagged floats outlive the tape of their step. */

#pragma once

#include "base/context.h"

/* Ends the forward sweep of a step. If the step is being reversed, it leaves a hook's step on the tape. */
void move_cells_home(Context *context);
