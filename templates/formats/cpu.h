/* How the decoders reach memory on a CPU, where one load serves all lanes. */
#pragma once

#include "runtime/base.h"

/* The vectors of a panel take turns word by word. Memory delivers a tenth more when it is read in order. */
enum { PANEL_VECTORS = 2, PANEL_CHANNELS = PANEL_VECTORS * LANES };

/* Of the digits in templates/quant_round.h. */
enum { DIGIT_BASE = 254 };

#define GLOBAL
#define LOAD_WORDS(words, lane) vi32_load(words)
#define LOAD_HALVES(words, lane) vf32_load_halves(words)
#define LOAD_BYTES(words, lane) vi32_load_bytes(words)
