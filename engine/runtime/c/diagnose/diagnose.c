/* The routines behind `--enzyme-check` and `--enzyme-trap-nan`. They are linked only into modules that ask for one. */

#define _GNU_SOURCE
#include <errno.h>
#include <float.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../names.h"

#include "sandbox.h"

#include "cells.h"

#include "differences.h"

#include "check.h"
#include "traps.h"
