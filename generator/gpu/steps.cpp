#include "gpu/steps.h"

namespace ingot::gpu {

void Dispatch::add_to(Launch &launch) const
{
    const std::string members = fmt::format("{}, {}, {}, {}, {}, {}, {}, {}, {}", when, least_rows, most_rows,
                                            x, y, group_rows, threads, shared_floats * float_bytes, splits);
    launch.fields.insert(launch.fields.end(),
                         {{"file", file}, {"kernel", kernel}, {"threads", threads}, {"dispatch", members}});
}

void Sizes::add_to(Launch &launch) const
{
    const std::array members = {inputs, outputs,     pixels,   staged,      partials, norms,
                                factor, factor_size, row_step, column_step, order,    run};
    launch.fields.push_back({"sizes", fmt::format("{{{}}}", fmt::join(members, ", "))});
}

} // namespace ingot::gpu
