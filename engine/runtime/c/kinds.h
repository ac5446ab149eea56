/* In the order of the engine's `FloatKind`. */
enum Kind { HALF, BFLOAT, SINGLE, DOUBLE, X87, QUAD };
static const unsigned char float_size[] = {2, 2, 4, 8, 10, 16}, float_stride[] = {2, 2, 4, 8, 16, 16};
