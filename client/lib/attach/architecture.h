/* Which machines can run a program that goes with its job. */
#pragma once

/* As `uname -m` gives it; NULL unless the file is a Linux binary for a machine known here. */
const char *architecture_of_program(const char *path);
