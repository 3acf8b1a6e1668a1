/* What Metal's host source needs before the formats: their repackers, and addresses that are plain. */
#pragma once

#include "runtime/base.h"

#define NO_DECODERS
#define GLOBAL

#include "runtime/gpu/bindings.h"
