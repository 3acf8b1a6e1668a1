/* The instructions of avx512zen5 are those of avx512vnni. */
#pragma once

#include "runtime/pairs/avx512vnni.h"
