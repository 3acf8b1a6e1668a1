/* How the decoders reach memory on a CPU, where one load serves all lanes. */
#pragma once

#include "runtime/base.h"

#define GLOBAL
#define LOAD_WORDS(words, lane) vi32_load(words)
#define LOAD_HALVES(words, lane) vf32_load_halves(words)
