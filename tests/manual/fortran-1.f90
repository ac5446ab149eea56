include "1"
include "2"
