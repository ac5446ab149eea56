/* Guards for the cases that the models do not cover. */

#pragma once

/* Stops the program unless the condition holds. The text says what the Fortran code does. */
void expect(_Bool condition, const char *text);
