#include "fuzz.h"

#include "emit/emit.h"
#include "language/parse.h"

using namespace ingot;

FUZZ_TARGET(bytes)
{
    Source source{"fuzz.graph"};
    try {
        source.text = decode_text(std::string(bytes));
        emit(make_plan(parse(source), ""));
    } catch (const UserError &error) {
        diagnostic(source, error);
    }
}
