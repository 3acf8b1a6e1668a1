#include "quantize/quantize.h"

namespace ingot {

Quantized quantize(const Model & /*model*/, const QuantizeOptions &options)
{
    fail("cannot quantize to {}", options.format);
}

} // namespace ingot
