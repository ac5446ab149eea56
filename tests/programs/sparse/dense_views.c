// Without the setting, views are only calls.
#define IS_SPARSE 0
#include "views.h"
