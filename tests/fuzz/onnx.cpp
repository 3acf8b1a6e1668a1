#include "fuzz.h"

#include "language/parse.h"
#include "onnx/import.h"
#include "plan.h"

using namespace ingot;

FUZZ_TARGET(bytes)
{
    fuzz::allow_refusal([&] {
        make_plan(parse(import_onnx({.path = fuzz::write("model.onnx", bytes), .prefix = "P"}).source), "");
    });
}
