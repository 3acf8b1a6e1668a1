#pragma once

#include "host/built_code.h"
#include "plan.h"
#include "reference/reference.h"

namespace ingot {

/// A plan's emitted code, with a Net and an Engine, in this process.
class LoadedNetwork {
public:
    LoadedNetwork(const Plan &plan, std::string_view params, Int threads);

    /// Takes the Inputs for `images` images, and makes room for the Outputs.
    void set_inputs(const Tensors &inputs, Int images);
    void infer();

    /// Infers, and gives the seconds of each step.
    std::vector<double> profile();

    Tensors outputs() const;

    double net_seconds = 0, engine_seconds = 0; ///< to create them

private:
    std::shared_ptr<void> create(const std::string &kind, const void *origin, Int threads,
                                 double &seconds) const;

    const Plan &plan_;
    BuiltCode code_;
    void (*infer_)(void *, ptrdiff_t, float *const *);
    std::shared_ptr<void> net_, engine_;
    std::vector<std::vector<float>> storage_;
    std::vector<float *> tensors_; ///< on cache lines
    Int images_ = 0;
};

/// The seconds that a call takes.
template <class Action>
double seconds_for(Action action)
{
    const auto start = std::chrono::steady_clock::now();
    action();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

} // namespace ingot
