#include "host/network.h"

#include "emit/emit.h"

namespace ingot {
namespace {

/// The network's files, after one that gives it an entry point for any number of tensors.
std::vector<OutputFile> files_to_build(const Plan &plan)
{
    using fmt::arg;
    if (plan.target.gpu)
        fail("ingot can run only code for a CPU; build that for {} into a program of your own",
             plan.target.name);
    std::string tensors;
    for (size_t i = 0; i < plan.interface.arguments.size(); i++)
        tensors += fmt::format(", tensors[{}] + image * {}", i,
                               plan.graph[plan.interface.arguments[i]].shape.elements());
    const bool batched = plan.graph.config.max_batch.has_value();
    std::vector<OutputFile> files = emit(plan);
    files.insert(files.begin(), {"entry-point.c",
                                 fill_skeleton("host.c.in", arg("P", plan.graph.config.prefix),
                                               arg("tensors", tensors), arg("step", batched ? "images" : "1"),
                                               arg("call", batched ? "Batch(engine, images" : "(engine"))});
    return files;
}

} // namespace

LoadedNetwork::LoadedNetwork(const Plan &plan, std::string_view params, Int threads)
    : plan_(plan), code_(files_to_build(plan)),
      infer_(code_.function<void(void *, ptrdiff_t, float *const *)>("ingot_infer"))
{
    ensure(std::ssize(params) >= plan.interface.params_bytes, "run: the parameters are too short");
    net_ = create("Net", params.data(), threads, net_seconds);
    engine_ = create("Engine", net_.get(), threads, engine_seconds);
}

std::shared_ptr<void> LoadedNetwork::create(const std::string &kind, const void *origin, Int threads,
                                            double &seconds) const
{
    const std::string stem = plan_.graph.config.prefix + kind;
    const auto function = code_.function<char *(void **, const void *, ptrdiff_t)>(stem + "Create");
    void *created = nullptr;
    std::shared_ptr<char> error;
    seconds = seconds_for([&] { error = {function(&created, origin, threads), std::free}; });
    if (error)
        fail("{}", error.get());
    return {created, code_.function<void(void *)>(stem + "Destroy")};
}

void LoadedNetwork::set_inputs(const Tensors &inputs, Int images)
{
    images_ = images;
    storage_.clear();
    tensors_.clear();
    for (const NodeId id : plan_.interface.arguments) {
        const Node &node = plan_.graph[id];
        float *first = storage_.emplace_back(images * node.shape.elements() + cache_line_floats).data();
        tensors_.push_back(first +
                           (0 - reinterpret_cast<uintptr_t>(first) / sizeof(float)) % cache_line_floats);
        if (!node.is_output)
            std::ranges::copy(inputs.at(node.name), tensors_.back());
    }
}

void LoadedNetwork::infer() { infer_(engine_.get(), images_, tensors_.data()); }

std::vector<double> LoadedNetwork::profile()
{
    const auto record = code_.function<void(void *, double *)>(plan_.graph.config.prefix + "EngineProfile");
    std::vector<double> seconds(plan_.program.inference.size());
    record(engine_.get(), seconds.data());
    infer();
    record(engine_.get(), nullptr);
    return seconds;
}

Tensors LoadedNetwork::outputs() const
{
    Tensors outputs;
    for (size_t i = 0; i < tensors_.size(); i++)
        if (const Node &node = plan_.graph[plan_.interface.arguments[i]]; node.is_output)
            outputs[node.name].assign(tensors_[i], tensors_[i] + images_ * node.shape.elements());
    return outputs;
}

} // namespace ingot
