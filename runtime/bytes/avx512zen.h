/* The instructions of avx512zen are those of avx512vnni. */
#pragma once

#include "runtime/bytes/avx512vnni.h"
