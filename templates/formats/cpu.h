/* How the decoders reach memory on a CPU, where one load serves all lanes. */
#pragma once

#include "runtime/base.h"

/* The vectors of a panel take turns word by word. Memory delivers a tenth more when it is read in order. */
enum { PANEL_VECTORS = 2, PANEL_CHANNELS = PANEL_VECTORS * LANES };

/* Of the digits in templates/quant_round.h. */
enum { DIGIT_BASE = 254 };

/* An integer of up to 22 bits that is added to RAISED_BITS reads as the float RAISED_ZERO more than itself, with no conversion.
 * A binary16 scale times RAISED_ZERO is exact, so one fused multiply-add both scales it and takes that away. */
enum { RAISED_BITS = 0x4b400000, RAISED_ZERO = 3 << 22 };

#define GLOBAL
#define LOAD_WORDS(words, lane) vi32_load(words)
#define LOAD_HALVES(words, lane) vf32_load_halves(words)
#define LOAD_BYTES(words, lane) vi32_load_bytes(words)
