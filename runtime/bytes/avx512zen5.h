/* The instructions of avx512zen5 are those of avx512zen. */
#pragma once

#include "runtime/bytes/avx512zen.h"
